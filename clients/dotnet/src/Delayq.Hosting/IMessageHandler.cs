namespace Delayq;

/// <summary>Works on messages. Each one gets a new scope of services.</summary>
public interface IMessageHandler
{
    /// <summary>Returning acknowledges the message. <see cref="DelayqWorker"/> explains the token and the exceptions.</summary>
    Task HandleAsync(DelayqMessage message, CancellationToken cancellationToken);
}

/// <summary>Works on messages whose bodies are JSON. One that cannot be decoded is retried, and so is a digest.</summary>
public interface IMessageHandler<in TBody> : IMessageHandler
{
    /// <summary>Returning acknowledges the message. <see cref="DelayqWorker"/> explains the token and the exceptions.</summary>
    Task HandleAsync(TBody body, DelayqMessage message, CancellationToken cancellationToken);

    Task IMessageHandler.HandleAsync(DelayqMessage message, CancellationToken cancellationToken) =>
        HandleAsync(message.Json<TBody>(), message, cancellationToken);
}

// Uses the outbox through a DbTransaction. ../test_helpers.py says what it does.
//
// A real provider would need a NuGet feed. This one turns each command into SQL, and gives that to psql.
#:project ../../../clients/dotnet/src/Delayq/Delayq.csproj
#:property PublishAot=false
#:property TreatWarningsAsErrors=true
#nullable disable

using System.Collections;
using System.Data;
using System.Data.Common;
using System.Diagnostics;
using Delayq;

using var client = new DelayqClient();
using var psql = Process.Start(new ProcessStartInfo("psql", ["-Xq", "--set=ON_ERROR_STOP=1", args[0]]) { RedirectStandardInput = true });
using var connection = new Connection(psql.StandardInput);
using (var transaction = connection.BeginTransaction())
{
    var outbox = client.Outbox(transaction);
    await outbox.ScheduleAsync("q", new(new DateTimeOffset(2099, 1, 1, 2, 0, 0, 500, TimeSpan.FromHours(2)))
    {
        Id = "full",
        Data = [0, 255],
        Headers = { ["h"] = "'\"\\\n%s?é🙂" },
        OnConflict = OnConflict.Replace,
        Retry = new() { Delays = [TimeSpan.FromMilliseconds(1_050)] },
        Group = "g",
        Priority = -1,
        Tags = ["a", "b"],
        Window = new() { TimeZone = "UTC", Open = ["00:00-24:00"] },
    });
    foreach (var id in "cancelled tagged moved held resumed".Split())
    {
        await outbox.ScheduleAsync("q", new(TimeSpan.FromHours(1)) { Id = id, Tags = [id], Json = new List<int> { 1 } });
    }
    await outbox.CancelAsync("q", "cancelled");
    await outbox.CancelByTagAsync(["q*"], "tagged");
    await outbox.RescheduleAsync("q", "moved", TimeSpan.Zero);
    await outbox.HoldAsync("q", "held");
    await outbox.HoldAsync("q", "resumed");
    await outbox.ResumeAsync("q", "resumed");
    await outbox.ScheduleAsync("edited", new(TimeSpan.FromHours(1)) { Id = "e", Text = "old", Headers = { ["h"] = "v" } });
    await outbox.UpdateAsync("edited", "e", new() { Text = "new" });
    foreach (var text in "1 2".Split())
    {
        await outbox.ScheduleAsync("digested", new(TimeSpan.FromHours(1)) { Text = text, Digest = new() { Key = "k", MaxItems = 2 } });
    }
    transaction.Commit();
}
using (var transaction = connection.BeginTransaction())
{
    try
    {
        await client.Outbox(transaction).ScheduleAsync("q", new("1h") { Id = "rolled back" });
        await client.Outbox(transaction).ScheduleAsync("q", new("1h") { Priority = 3 });
        transaction.Commit();
    }
    catch (ArgumentException)
    {
        transaction.Rollback();
    }
}
psql.StandardInput.Close();
await psql.WaitForExitAsync();
return psql.ExitCode;

internal sealed class Connection(TextWriter input) : DbConnection
{
    public override string ConnectionString { get; set; }
    public override string Database => "";
    public override string DataSource => "";
    public override string ServerVersion => "";
    public override ConnectionState State => ConnectionState.Open;
    public void Run(string sql) => input.WriteLine(sql + ";");
    public override void ChangeDatabase(string databaseName) { }
    public override void Close() { }
    public override void Open() { }
    protected override DbCommand CreateDbCommand() => new Command();

    protected override DbTransaction BeginDbTransaction(IsolationLevel isolationLevel)
    {
        Run("BEGIN");
        return new Transaction(this);
    }
}

internal sealed class Transaction(Connection connection) : DbTransaction
{
    public override IsolationLevel IsolationLevel => default;
    protected override DbConnection DbConnection => connection;
    public override void Commit() => connection.Run("COMMIT");
    public override void Rollback() => connection.Run("ROLLBACK");
}

internal sealed class Command : DbCommand
{
    public override string CommandText { get; set; }
    public override int CommandTimeout { get; set; }
    public override CommandType CommandType { get; set; }
    public override bool DesignTimeVisible { get; set; }
    public override UpdateRowSource UpdatedRowSource { get; set; }
    protected override DbConnection DbConnection { get; set; }
    protected override DbParameterCollection DbParameterCollection { get; } = new Parameters();
    protected override DbTransaction DbTransaction { get; set; }
    public override void Cancel() { }
    public override void Prepare() { }
    public override object ExecuteScalar() => throw new NotSupportedException();
    protected override DbDataReader ExecuteDbDataReader(CommandBehavior behavior) => throw new NotSupportedException();
    protected override DbParameter CreateDbParameter() => new Parameter();

    public override int ExecuteNonQuery()
    {
        var sql = Parameters.Cast<DbParameter>().Aggregate(CommandText, (text, it) => text.Replace(it.ParameterName, $"$v${it.Value}$v$"));
        ((Connection)Transaction.Connection).Run(sql);
        return 1;
    }
}

internal sealed class Parameter : DbParameter
{
    public override DbType DbType { get; set; }
    public override ParameterDirection Direction { get; set; }
    public override bool IsNullable { get; set; }
    public override string ParameterName { get; set; }
    public override int Size { get; set; }
    public override string SourceColumn { get; set; }
    public override bool SourceColumnNullMapping { get; set; }
    public override object Value { get; set; }
    public override void ResetDbType() { }
}

internal sealed class Parameters : DbParameterCollection
{
    private readonly ArrayList _all = [];
    public override int Count => _all.Count;
    public override object SyncRoot => _all;
    public override int Add(object value) => _all.Add(value);
    public override IEnumerator GetEnumerator() => _all.GetEnumerator();
    public override void AddRange(Array values) => throw new NotSupportedException();
    public override void Clear() => throw new NotSupportedException();
    public override bool Contains(object value) => throw new NotSupportedException();
    public override bool Contains(string value) => throw new NotSupportedException();
    public override void CopyTo(Array array, int index) => throw new NotSupportedException();
    public override int IndexOf(object value) => throw new NotSupportedException();
    public override int IndexOf(string parameterName) => throw new NotSupportedException();
    public override void Insert(int index, object value) => throw new NotSupportedException();
    public override void Remove(object value) => throw new NotSupportedException();
    public override void RemoveAt(int index) => throw new NotSupportedException();
    public override void RemoveAt(string parameterName) => throw new NotSupportedException();
    protected override DbParameter GetParameter(int index) => throw new NotSupportedException();
    protected override DbParameter GetParameter(string parameterName) => throw new NotSupportedException();
    protected override void SetParameter(int index, DbParameter value) => throw new NotSupportedException();
    protected override void SetParameter(string parameterName, DbParameter value) => throw new NotSupportedException();
}

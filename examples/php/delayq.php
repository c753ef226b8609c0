<?php

// All that a PHP program needs to use delayq. Copy it into your own.

declare(strict_types=1);

namespace Example;

/**
 * Calls an RPC, such as DelayQueue/Schedule. The code of the exception is the HTTP status.
 *
 * @param array<string, mixed> $request
 * @return array<string, mixed>
 */
function call(string $rpc, array $request): array
{
    $server = getenv('DELAYQ_SERVER') ?: '127.0.0.1:50051';
    $context = stream_context_create(['http' => [
        'method' => 'POST',
        'header' => 'Content-Type: application/json',
        'content' => json_encode((object) $request, JSON_THROW_ON_ERROR),
        'ignore_errors' => true,
        'timeout' => 10,
    ]]);
    $stream = fopen("http://$server/delayq.v1.$rpc", 'r', context: $context)
        ?: throw new \RuntimeException("cannot reach delayq at $server");
    $status = (int) explode(' ', stream_get_meta_data($stream)['wrapper_data'][0])[1];
    $reply = json_decode((string) stream_get_contents($stream), true, flags: JSON_THROW_ON_ERROR);
    return $status === 200 ? $reply : throw new \RuntimeException($reply['message'], $status);
}

/** Returns whether the current request was signed with this secret in the last five minutes. */
function isSigned(string $body, string $secret): bool
{
    $id = $_SERVER['HTTP_WEBHOOK_ID'] ?? '';
    $timestamp = $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
    $key = base64_decode(str_replace('whsec_', '', $secret), true)
        ?: throw new \InvalidArgumentException('the webhook secret is missing or damaged');
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$timestamp.$body", $key, true));
    $given = explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '');
    $matching = array_filter($given, fn (string $signature): bool => hash_equals($expected, $signature));
    return $matching !== [] && abs(time() - (int) $timestamp) <= 300;
}

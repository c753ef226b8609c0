//! Tokens, rights and TLS.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn every_rpc_needs_its_right() {
    let (w, _file) = world_with_tokens().await;
    let needs = |method: &str| match method {
        "Schedule" | "Cancel" | "CancelBatch" | "Reschedule" | "PutRecurring"
        | "DeleteRecurring" | "CancelByTag" | "Hold" | "Resume" | "Update" => "produce",
        "Subscribe" | "Pull" | "Ack" | "Nack" | "Extend" => "consume",
        "Get" | "GetHistory" | "GetQueue" | "ListMessages" | "Forecast" | "ListRecurring"
        | "ListGroups" | "ScanIds" => "read",
        "PutQueue" | "CreateQueue" | "UpdateQueue" | "DeleteQueue" | "Purge" | "Redrive"
        | "PutGroup" | "ListAuditEvents" | "Erase" => "admin",
        "AdvanceClock" | "Diagnose" => "root",
        "ScheduleBatch" | "ListQueues" | "FindMessages" | "ApplyOutbox" => "any",
        new => panic!("{new} has no right listed here"),
    };
    let channel = tonic::transport::Channel::from_shared(format!("http://{}", w.server.address))
        .unwrap()
        .connect_lazy();
    let protos = [
        ("DelayQueue", include_str!("../../../proto/delayq/v1/delay_queue.proto")),
        ("Admin", include_str!("../../../proto/delayq/v1/admin.proto")),
    ];
    for (service, proto) in protos {
        for method in
            proto.lines().filter_map(|line| line.strip_prefix("  rpc ")?.split('(').next())
        {
            for name in ["", "stranger", "other", "root"].into_iter().chain(RIGHTS) {
                // Each request has its queue in field 1, and PutRecurring has that inside field 1.
                let queue = if method == "PutRecurring" { "\n\x01q" } else { "q" };
                let queue = if matches!(needs(method), "any" | "root") { "" } else { queue };
                // These two have a tag there, and their queues in field 2.
                let id = if matches!(method, "CancelByTag" | "Erase") { "q" } else { "" };
                let mut request =
                    tonic::Request::new(GetRequest { queue: queue.into(), id: id.into() });
                if !name.is_empty() {
                    request.metadata_mut().insert(
                        "authorization",
                        format!("Bearer {}", secret(name)).parse().unwrap(),
                    );
                }
                let mut grpc = tonic::client::Grpc::new(channel.clone());
                grpc.ready().await.unwrap();
                let path = format!("/delayq.v1.{service}/{method}").parse().unwrap();
                let reply = grpc
                    .server_streaming(request, path, tonic_prost::ProstCodec::<_, ()>::default())
                    .await;
                let code = reply.err().map(|status| status.code());
                let allowed = [name, "any"].contains(&needs(method))
                    || name == "root"
                    || (name == "admin" && needs(method) != "root");
                let refusal = match name {
                    "" | "stranger" => Some(Code::Unauthenticated),
                    _ => (!allowed).then_some(Code::PermissionDenied),
                };
                let refused = code
                    .filter(|code| matches!(code, Code::Unauthenticated | Code::PermissionDenied));
                assert!(
                    refused == refusal && code != Some(Code::Unimplemented),
                    "{method} as {name:?}: {code:?}"
                );
            }
        }
    }
    assert!(is_serving(&w.server, "").await);
}

#[tokio::test]
async fn rights_hold_inside_batches_listings_receipts_and_copies() {
    let (mut w, _file) = world_with_tokens().await;
    let (admin, other) =
        (with_token(&w.server, "admin"), with_token(&w.server, "other").on("other"));
    let results = admin.batch(vec![admin.request("a", NOW), other.request("a", NOW)]).await;
    assert!(
        results[0].is_ok()
            && results[1].as_ref().unwrap_err().code == Code::PermissionDenied as i32
    );
    other.schedule("a", NOW).await;
    let listed =
        other.admin().list_queues(ListQueuesRequest::default()).await.unwrap().into_inner().queues;
    assert_eq!(listed.iter().map(|queue| &queue.name).collect::<Vec<_>>(), ["other"]);

    let held = admin.pull(1).await;
    assert_eq!(other.ack(&held).await, receipts(&held));
    assert_eq!(
        (admin.state("a").await, other.state("a").await),
        (Some(State::Leased), Some(State::Scheduled))
    );
    for api in [&admin, &other] {
        api.send(api.request("tagged", HOUR).with_tag("t")).await;
    }
    assert_eq!(other.client.cancel_by_tag(["*"], "t").await.unwrap().cancelled, 1);
    assert!(admin.get("tagged").await.is_some());
    let smuggling =
        other.try_update(QueueSettings { copy_to: vec!["q".into()], ..Default::default() }).await;
    assert_eq!(smuggling.unwrap_err().code(), Code::PermissionDenied);
    assert_eq!(
        other.try_update(copying_dead_to("q")).await.unwrap_err().code(),
        Code::PermissionDenied
    );

    assert_contains(&w.server.cli(&["get", "q", "a"]).await.error(), "Bearer");
    run(w.server.command(&["get", "q", "a"]).env("DELAYQ_TOKEN", secret("read"))).await.ok();
    assert!(!w.server.stop().await.contains("0123456789"));
}

#[tokio::test]
async fn every_page_needs_its_right() {
    let (w, _file) = world_with_tokens().await;
    with_token(&w.server, "root").on("q-secret").schedule("a", NOW).await;
    with_token(&w.server, "root").on("q-secret").pull(1).await;
    let fetch = async |path: &str, name: &str, more: &[&str]| {
        w.server.fetch(path, &[&["--user", &format!(":{}", secret(name))], more].concat()).await
    };
    for page in ["/queue?", "/messages?", "/message?id=a&", "/recurring?", "/groups?"] {
        let path = format!("{page}queue=q-secret");
        let statuses = [
            w.server.fetch(&path, &[]).await,
            fetch(&path, "other", &[]).await,
            fetch(&path, "read", &[]).await,
        ];
        assert_eq!(statuses.map(|reply| reply.status), [401, 403, 200], "{path}");
    }
    for path in ["/", "/metrics"] {
        assert_eq!(w.server.fetch(path, &[]).await.status, 401);
        assert!(!fetch(path, "other", &[]).await.text.contains("q-secret"));
        assert_contains(&fetch(path, "read", &[]).await.text, "q-secret");
    }
    let origin = format!("Origin: {}", w.server.site);
    for (action, lacking, enough) in
        [("action=pause", "produce", "admin"), ("action=cancel", "read", "produce")]
    {
        let post = ["--header", &origin, "--data", action];
        assert_eq!(fetch("/act?queue=q-secret&id=a", lacking, &post).await.status, 403);
        assert_eq!(fetch("/act?queue=q-secret&id=a", enough, &post).await.status, 303);
    }
    assert_eq!(w.server.fetch("/readyz", &[]).await.status, 200);
}

#[tokio::test]
async fn a_changed_file_takes_effect_on_open_streams_and_a_broken_one_does_not() {
    let (w, file) = world_with_tokens().await;
    let mut stream = with_token(&w.server, "consume").subscribe(1, HOUR).await;
    fs::write(&file, "oops").unwrap();
    until("it is noticed", async || w.server.process.stderr().contains("line 1")).await;
    with_token(&w.server, "produce").schedule("a", HOUR).await;
    assert_contains(&run(serve(&["--tokens"]).arg(file.path())).await.error(), "line 1");

    fs::write(&file, format!("new {} produce=*", secret("new"))).unwrap();
    assert_eq!(stream.response().await.unwrap_err().code(), Code::Unauthenticated);
    with_token(&w.server, "new").schedule("b", HOUR).await;
}

#[tokio::test]
async fn both_ports_speak_tls_and_can_demand_a_certificate() {
    let (ours, theirs) = (Certificates::new(), Certificates::new());
    let tls = ["--tls-cert", &ours.cert, "--tls-key", &ours.key];
    let mismatched = run(&mut serve(&["--tls-cert", &ours.cert, "--tls-key", &theirs.key])).await;
    assert_contains(&mismatched.error(), "is not the key of");
    let w = World::with(&tls).await;
    let mutual =
        Server::on(&w.redis.url(), &[&tls[..], &["--tls-client-ca", &ours.ca]].concat()).await;
    let works = async |server: &Server, ca: &str, identity: Option<&Certificates>| {
        let (mut cli, mut curl) = (vec!["queue", "list", "--ca", ca], vec!["--cacert", ca]);
        if let Some(Certificates { cert, key, .. }) = identity {
            cli.extend(["--client-cert", cert, "--client-key", key]);
            curl.extend(["--cert", cert, "--key", key]);
        }
        let by_grpc = server.cli(&cli).await.code == Some(0);
        assert_eq!(server.fetch("/", &curl).await.status == 200, by_grpc);
        by_grpc
    };
    assert!(works(&w.server, &ours.ca, None).await && !works(&w.server, &theirs.ca, None).await);
    assert!(works(&mutual, &ours.ca, Some(&ours)).await);
    assert!(
        !works(&mutual, &ours.ca, None).await && !works(&mutual, &ours.ca, Some(&theirs)).await
    );
    assert_ne!(w.server.cli(&["queue", "list"]).await.code, Some(0));

    fs::copy(&theirs.cert, &ours.cert).unwrap();
    fs::copy(&theirs.key, &ours.key).unwrap();
    let renewed = ["queue", "list", "--ca", &theirs.ca];
    until("the new certificate is served", async || w.server.cli(&renewed).await.code == Some(0))
        .await;
}

#[tokio::test]
async fn either_port_beyond_loopback_needs_authentication() {
    for flag in ["--listen", "--http-listen"] {
        let refused = run(&mut serve(&["--sandbox", flag, "0.0.0.0:0"])).await;
        assert_contains(&refused.error(), "--tokens, --tls-client-ca or --allow-anonymous");
    }
}

#[tokio::test]
async fn a_client_flag_does_not_pass_for_the_servers_own() {
    for flag in ["--token", "--ca", "--server"] {
        let refused = run(&mut serve(&["--sandbox", flag, "x"])).await;
        assert_eq!(refused.code, Some(2));
        assert_contains(&refused.stderr, &format!("{flag} is for the commands that call a server"));
    }
}

#[tokio::test]
async fn a_self_signed_certificate_works_or_the_error_says_how_to_make_one_that_does() {
    for is_ca in [true, false] {
        let (files, port) = (Certificates::self_signed(is_ca), free_port().to_string());
        let check = |error: &str| match is_ca {
            true => assert_contains(error, "basicConstraints=critical,CA:FALSE"),
            false => assert_eq!(error, ""),
        };
        let server = World::with(&["--tls-cert", &files.cert, "--tls-key", &files.key]).await;
        check(&server.server.cli(&["queue", "list", "--json", "--ca", &files.ca]).await.stderr);

        let tls = [
            "--tls-cert-file",
            &files.cert,
            "--tls-key-file",
            &files.key,
            "--tls-auth-clients",
            "no",
        ];
        let _redis =
            Redis::start(&[&["--tls-port", &port, "--bind", "127.0.0.1"], &tls[..]].concat()).await;
        let url = format!("rediss://127.0.0.1:{port}");
        let report = run(delayq().args(["doctor", "--redis", &url, "--redis-ca", &files.ca])).await;
        check(if report.code == Some(0) { "" } else { &report.stdout });

        let w = World::with(&[&ALLOW_LOOPBACK[..], &["--push-ca", &files.ca]].concat()).await;
        let mut endpoint = Endpoint::with_tls(&files).await;
        w.create(pushing(endpoint.push())).await;
        w.schedule("a", NOW).await;
        match is_ca {
            true => check(&w.failed("a").await.last_error),
            false => assert_eq!(endpoint.answer(1, 200).await, ["a"]),
        }
    }
}

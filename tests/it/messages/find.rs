//! FindMessages searches every queue that the caller may read.

use crate::support::*;

/// Returns `QUEUE/ID` for the messages on every page, and the queues that have only a history.
async fn find(api: &Api, mut request: FindMessagesRequest) -> (Vec<String>, Vec<String>) {
    let (mut found, mut with_history) = (Vec::new(), Vec::new());
    loop {
        let page = api.admin().find_messages(request.clone()).await.unwrap().into_inner();
        assert!(
            page.messages.len() <= request.page_size as usize && page.unreachable_queues.is_empty()
        );
        found.extend(page.messages.iter().map(|it| format!("{}/{}", it.queue, it.id)));
        with_history.extend(page.queues_with_history);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return (found, with_history);
        }
    }
}

#[tokio::test]
async fn ids_and_tags_are_found_once_in_readable_queues() {
    let (w, _file) = world_with_tokens().await;
    let (root, reader) = (with_token(&w.server, "root"), with_token(&w.server, "read"));
    root.on("q1").create(QueueSettings { partitions: 3, ..Default::default() }).await;
    root.on("q3").create(QueueSettings { keep_history: span(HOUR), ..Default::default() }).await;
    for (queue, ids) in [("other", "ab"), ("q1", "abcde"), ("q2", "a"), ("q3", "ab")] {
        for id in ids.chars() {
            root.send(root.on(queue).request(&id.to_string(), HOUR).with_tag("t")).await;
        }
    }
    root.on("q3").cancel("a").await;
    for page_size in [1, 2, 100] {
        let by_id =
            find(&reader, FindMessagesRequest { id: "a".into(), page_size, ..Default::default() })
                .await;
        assert_eq!(by_id, (vec!["q1/a".into(), "q2/a".into()], vec!["q3".into()]));
        let by_tag =
            find(&reader, FindMessagesRequest { tag: "t".into(), page_size, ..Default::default() })
                .await;
        assert_eq!(by_tag.0, ["q1/a", "q1/b", "q1/c", "q1/d", "q1/e", "q2/a", "q3/b", "q3/a"]);
    }
    let neither = reader.admin().find_messages(FindMessagesRequest::default()).await;
    assert_eq!(neither.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
async fn large_bodies_are_spread_over_pages() {
    let w = World::start().await;
    for queue in ["a", "b", "c", "d", "e"] {
        w.send(w.on(queue).request("big", HOUR).with_data(vec![0; 1 << 20])).await;
    }
    assert_eq!(
        find(&w, FindMessagesRequest { id: "big".into(), page_size: 100, ..Default::default() })
            .await
            .0
            .len(),
        5
    );
}

//! Tries the commands that a Redis which served an earlier version may refuse.

use futures_util::future::join_all;

use super::diagnosis::Diagnostics;
use crate::{
    domain::error::Error,
    store::redis::{Lane, MinReplicas, Node, info::read_info},
};

impl Diagnostics {
    /// Returns a sentence for each thing that a primary refuses and that delayq needs. It changes nothing.
    pub async fn refusals(&self) -> Vec<String> {
        let primaries = self.executor.redis.primaries();
        join_all(primaries.iter().map(|node| self.refusals_of(node))).await.concat()
    }

    pub(super) async fn refusals_of(&self, node: &Node) -> Vec<String> {
        let (redis, address) = (&self.executor.redis, &node.address);
        let key =
            self.executor.names.node(redis.random_hash_tag_on(node).unwrap_or(0)).key("probe");
        // A node that does not answer has refused nothing.
        let refusal = async |words: &[&str]| match node
            .send(Lane::Admin, redis::Cmd::new().arg(words))
            .await
            .map_err(Error::from)
        {
            Err(Error::Internal(said)) => Some(said),
            _ => None,
        };
        let (mut grants, mut reason, mut found) = (Vec::new(), None, Vec::new());
        let info = read_info(node, Lane::Admin, None).await;
        let has_replicas = info.is_ok_and(|info| info.number("connected_slaves") > Some(0));
        let drops_replicas = redis.min_replicas == MinReplicas::Auto && has_replicas;
        for (grant, words, is_needed) in [
            ("+hscan", &["hscan", &key, "0"][..], true),
            ("+zlexcount", &["zlexcount", &key, "-", "+"], true),
            ("+zremrangebyscore", &["zremrangebyscore", &key, "1", "0"], true),
            ("+cluster|nodes", &["cluster", "nodes"], drops_replicas && redis.is_cluster()),
        ] {
            if is_needed && let Some(said) = refusal(words).await {
                grants.push(grant);
                reason.get_or_insert(said);
            }
        }
        found.extend(reason.map(|said| match said.contains("to run the") {
            true => format!(
                "Redis at {address} does not allow commands that this version needs; allow them with: ACL SETUSER {} {}",
                redis.user(),
                grants.join(" ")
            ),
            false => format!("{said}; delayq needs {}, on all keys that start with its --prefix", grants.join(" ")),
        }));
        if (drops_replicas || matches!(redis.min_replicas, MinReplicas::Fixed(1..)))
            && let Some(said) = refusal(&["wait", "0", "1"]).await
        {
            found.push(format!(
                "{said}; delayq waits for replicas with WAIT, so allow it with: ACL SETUSER {} +wait, or give --min-replicas 0",
                redis.user()
            ));
        }
        if drops_replicas && let Some(said) = redis.refusal_of_sentinels(node).await {
            found.push(format!(
                "{said}; delayq must ask a majority of the sentinels before it goes on without a replica, so name them all in the URL, or allow their user +sentinel|sentinels"
            ));
        }
        found
    }
}

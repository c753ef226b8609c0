//! Lets a test cut the links between Redis nodes.
//!
//! A node announces the ports of proxies in front of it, and opens its own connections from an address that
//! no other node has. A proxy can then tell who is calling. Servers and tests call from 127.0.0.1.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    time::Duration,
};

use super::{
    proxy::{Proxy, Target},
    redis::Redis,
};

/// The address that all sentinels call from.
pub const SENTINEL_SOURCE: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2));

/// Whether a topology's nodes are behind proxies. If so, the test needs a runtime with several threads.
#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Direct,
    Proxied,
}

pub struct Links {
    source: IpAddr,
    proxies: Vec<Proxy>,
}

impl Links {
    pub fn new() -> Self {
        static TAKEN: AtomicU8 = AtomicU8::new(0);
        let source = Ipv4Addr::new(127, 0, 0, 3 + TAKEN.fetch_add(1, Relaxed) % 250).into();
        Self { source, proxies: Vec::new() }
    }

    pub fn source(&self) -> IpAddr {
        self.source
    }

    /// Starts a proxy in front of `port`, and returns the port to announce.
    pub async fn proxy(&mut self, port: u16) -> u16 {
        let proxy = Proxy::to(Target::Tcp(format!("127.0.0.1:{port}"))).await;
        let announced = proxy.address.rsplit(':').next().unwrap().parse().unwrap();
        self.proxies.push(proxy);
        announced
    }

    fn block(&self, sources: &[IpAddr]) {
        self.proxies.iter().for_each(|proxy| proxy.block(sources));
    }
}

fn links(node: &Redis) -> &Links {
    node.links.as_ref().expect("the node is not behind proxies")
}

/// Cuts the link between two nodes. Everybody else still reaches both.
pub fn cut_between(one: &Redis, other: &Redis) {
    links(one).block(&[links(other).source]);
    links(other).block(&[links(one).source]);
}

/// Cuts `node` off from the sentinels and from the rest of `all`. Servers still reach it.
pub fn isolate(node: &Redis, all: &[&Redis]) {
    let sources: Vec<_> = all.iter().map(|it| links(it).source).chain([SENTINEL_SOURCE]).collect();
    all.iter().for_each(|other| links(other).block(&[links(node).source]));
    links(node).block(&sources);
}

/// Delays all traffic with a node, in each direction.
pub fn delay_links(node: &Redis, delay: Duration) {
    links(node).proxies.iter().for_each(|proxy| proxy.delay(delay));
}

pub fn restore_links(all: &[&Redis]) {
    all.iter().for_each(|node| links(node).block(&[]));
}

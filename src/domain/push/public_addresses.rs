//! Tells globally routable addresses from the rest. The standard library's `is_global` is unstable.
//!
//! The ranges come from IANA's registries of special-purpose addresses. A range that is only partly
//! routable counts as not public.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

const NOT_PUBLIC: [&str; 20] = [
    "0.0.0.0/8",        // this network
    "10.0.0.0/8",       // private
    "100.64.0.0/10",    // carriers' NAT
    "127.0.0.0/8",      // loopback
    "168.63.129.16/32", // Azure's platform services, which only its own machines can reach
    "169.254.0.0/16",   // link-local, where clouds serve their metadata
    "172.16.0.0/12",    // private
    "192.0.0.0/24",     // protocol assignments
    "192.0.2.0/24",     // documentation
    "192.88.99.0/24",   // relays for 6to4
    "192.168.0.0/16",   // private
    "198.18.0.0/15",    // benchmarks
    "198.51.100.0/24",  // documentation
    "203.0.113.0/24",   // documentation
    "224.0.0.0/4",      // multicast
    "240.0.0.0/4",      // reserved, and broadcast
    "2001::/23",        // protocol assignments, including Teredo
    "2001:db8::/32",    // documentation
    "2002::/16",        // 6to4, which can wrap a private IPv4 address
    "3fff::/20",        // documentation
];

static RANGES: LazyLock<Vec<IpNet>> =
    LazyLock::new(|| NOT_PUBLIC.iter().flat_map(|range| range.parse()).collect());

pub fn is_public(address: IpAddr) -> bool {
    let address = address.to_canonical();
    if let IpAddr::V6(v6) = address {
        match v6.segments() {
            // NAT64 passes this on to the IPv4 address in its last four bytes.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                return is_public(Ipv4Addr::from(v6.to_bits() as u32).into());
            }
            // Only 2000::/3 is assigned for global unicast.
            [0x2000..=0x3fff, ..] => {}
            _ => return false,
        }
    }
    !RANGES.iter().any(|range| range.contains(&address))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_globally_routable_addresses_are_public_however_they_are_wrapped() {
        assert_eq!(RANGES.len(), NOT_PUBLIC.len());
        let public = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
                      2606:4700::1 2001:200::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1";
        let others = "0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 192.168.0.1 \
                      224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 2001::1 \
                      ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::";
        for (addresses, expected) in [(public, true), (others, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}

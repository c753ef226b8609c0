//! The hosts and addresses that a server may push to, as `--push-allow` gives them.

use std::{net::IpAddr, str::FromStr};

use ipnet::IpNet;

use super::public_addresses::is_public;
use crate::domain::access::matches;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// The public addresses of the hosts that match this pattern. The word `public` is the pattern `*`.
    Hosts(String),
    /// These addresses, under any name.
    Range(IpNet),
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('.').to_ascii_lowercase();
        let in_name = |c: char| c.is_ascii_alphanumeric() || "*.-_".contains(c);
        let looks_like_address = text.starts_with(|c: char| c.is_ascii_digit())
            && !text.contains(|c: char| c.is_ascii_alphabetic());
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(Self::Range(range))
        } else if text == "public" {
            Ok(Self::Hosts("*".into()))
        } else if !text.is_empty() && text.chars().all(in_name) && !looks_like_address {
            Ok(Self::Hosts(text))
        } else {
            Err(
                "expected public, a host such as *.shop.example with no scheme or port, or a range \
                 such as 10.0.0.0/8",
            )
        }
    }
}

/// An empty list turns push off.
#[derive(Clone, Debug, Default)]
pub struct AllowList(Vec<Rule>);

/// Stands for an allow list in Redis. Equal lists have equal fingerprints.
pub type Fingerprint = [u8; 4];

impl AllowList {
    pub fn new(mut rules: Vec<Rule>) -> Self {
        rules.sort();
        Self(rules)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_ranges(&self) -> bool {
        self.0.iter().any(|rule| matches!(rule, Rule::Range(_)))
    }

    /// Returns whether a pattern covers this host, which permits its public addresses.
    pub fn names(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.');
        self.0.iter().any(|rule| matches!(rule, Rule::Hosts(pattern) if matches(pattern, host)))
    }

    /// Returns whether `address` may be dialled for `host`, which is in lower case.
    pub fn permits(&self, host: &str, address: IpAddr) -> bool {
        let address = address.to_canonical();
        self.0.iter().any(|rule| matches!(rule, Rule::Range(range) if range.contains(&address)))
            || is_public(address) && self.names(host)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        crc32fast::hash(format!("{:?}", self.0).as_bytes()).to_be_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::push::url::PushUrl;

    fn list(rules: &str) -> AllowList {
        AllowList::new(rules.split(',').map(|rule| rule.parse().unwrap()).collect())
    }

    #[test]
    fn a_pattern_permits_only_public_addresses_and_a_range_permits_any_name() {
        for (rules, host, address, expected) in [
            ("public", "shop.example", "1.1.1.1", true),
            ("public", "shop.example", "10.0.0.1", false),
            ("*", "shop.example", "::ffff:169.254.169.254", false),
            (" *.Shop.example. ", "eu.shop.example.", "1.1.1.1", true),
            ("*.shop.example", "eu.shop.example", "127.0.0.1", false),
            ("*.shop.example", "shop.example", "1.1.1.1", false),
            ("*.shop.example", "eu.shop.example.other.example", "1.1.1.1", false),
            ("shop.example", "myshop.example", "1.1.1.1", false),
            ("10.0.0.0/8", "anything", "10.2.3.4", true),
            ("10.0.0.0/8", "anything", "::ffff:10.2.3.4", true),
            ("10.0.0.0/8", "anything", "1.1.1.1", false),
            ("127.0.0.1,::1", "localhost", "::1", true),
            ("127.0.0.1", "localhost", "127.0.0.2", false),
            ("::/0", "localhost", "::ffff:127.0.0.1", false),
        ] {
            let permitted = list(rules).permits(host, address.parse().unwrap());
            assert_eq!(permitted, expected, "{rules}: {host} at {address}");
        }
    }

    #[test]
    fn a_rule_that_could_never_match_is_refused() {
        for rule in ["", "https://shop.example", "shop.example:443", "10.0.0.0/33", "10.0.*", "a b"]
        {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
    }

    #[test]
    fn every_spelling_of_an_address_in_a_url_is_seen_as_that_address() {
        for host in ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "127.0.0.1.", "[::ffff:7f00:1]"]
        {
            let address = PushUrl::new("url", &format!("http://{host}/")).unwrap().address();
            assert_eq!(address.map(|it| it.to_canonical()), "127.0.0.1".parse().ok(), "{host}");
        }
    }
}

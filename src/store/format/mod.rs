//! The stored format, as far as Rust writes or reads it. The scripts' side is in `lua/lib`.
//!
//! Nothing here depends on the API's messages, so that either can change without the other.

pub mod attributes;
pub mod definition;
pub mod encoding;
pub mod groups;
pub mod keys;
pub mod lease;
pub mod page;
pub mod push;
pub mod record;
pub mod timing;
pub mod version;
pub mod window;

#[cfg(test)]
mod tests {
    use bytes::Bytes;

    use super::{definition::*, record::*};
    use crate::domain::{
        message::{Body, Payload},
        names::QueueName,
        settings::{GroupSettings, RateLimit, Settings},
    };

    #[test]
    fn what_is_written_reads_back_and_no_damage_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3_000 {
            let mut text = || (0..rng.usize(..20)).map(|_| rng.char(..)).collect::<String>();
            let bodies = [None, Some(Body::Text(text())), Some(Body::Data(text().into()))];
            let headers = [(text(), text()), (text(), text())].into();
            let payload = Payload { body: rng.choice(bodies).unwrap(), headers };
            let settings = Settings {
                capacity: rng.u64(..),
                rate_limit: RateLimit::new("", rng.u32(..3), None).unwrap(),
                copy_to: (0..rng.u8(..3))
                    .map(|n| QueueName::new(&n.to_string()).unwrap())
                    .collect(),
                groups: GroupSettings {
                    concurrency: rng.u32(..3),
                    rate_limit: RateLimit::new("", rng.u32(..3), None).unwrap(),
                    ordered: rng.bool(),
                },
                ..Settings::default()
            };
            let definition = Definition {
                deleting: true,
                format: rng.u8(1..=2),
                min_writer: rng.u16(..),
                unknown_fields: vec![0xA0, 6, rng.u8(..128)],
                ..Definition::new(settings)
            };
            let (mut of_payload, of_settings) =
                (Vec::new(), [vec![0; 14], definition.encode()].concat());
            let queue = QueueName::new("q").unwrap();
            put_payload(&mut of_payload, &payload);
            assert_eq!(read_payload(of_payload.clone().into()), Some(payload));
            assert_eq!(Definition::decode(&queue, &of_settings), Ok(definition));

            let mut damaged = rng.choice([of_payload, of_settings]).unwrap();
            let at = rng.usize(..damaged.len());
            damaged[at] = rng.u8(..);
            damaged.truncate(rng.usize(at..=damaged.len()));
            let damaged = Bytes::from(damaged);
            take_header(&mut damaged.clone());
            read_progress(damaged.clone());
            let _ = Definition::decode(&queue, &damaged);
            assert!(salvage_payload(damaged.clone()).size() <= damaged.len());
        }
    }
}

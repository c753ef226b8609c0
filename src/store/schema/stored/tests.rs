use bytes::Bytes;

use super::{definition::*, payload::*, record::*};
use crate::{
    domain::{
        message::{Body, Payload},
        names::QueueName,
        rate_limit::RateLimit,
        settings::{GroupSettings, Settings},
    },
    store::schema::{declare::Binary, keys::Features},
};

#[test]
fn what_is_written_reads_back_and_no_damage_causes_a_panic() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..3_000 {
        let mut text = || (0..rng.usize(..20)).map(|_| rng.char(..)).collect::<String>();
        let bodies = [None, Some(Body::Text(text())), Some(Body::Data(text().into()))];
        let headers = [(text(), text()), (text(), text())].into();
        let payload = Payload { body: rng.choice(bodies).unwrap(), headers, digest: None };
        let settings = Settings {
            capacity: rng.u64(..),
            rate_limit: RateLimit::new("", rng.u32(..3), None).unwrap(),
            copy_to: (0..rng.u8(..3)).map(|n| QueueName::new(&n.to_string()).unwrap()).collect(),
            groups: GroupSettings {
                concurrency: rng.u32(..3),
                rate_limit: RateLimit::new("", rng.u32(..3), None).unwrap(),
                ordered: rng.bool(),
            },
            ..Settings::default()
        };
        let definition = Definition { deleting: true, ..Definition::new(settings) };
        let (mut of_payload, of_settings) = (Vec::new(), definition.encode());
        let queue = QueueName::new("q").unwrap();
        put_payload(&mut of_payload, &payload);
        assert_eq!(read_payload(of_payload.clone().into()), Some(payload));
        assert_eq!(Definition::decode(&queue, of_settings.clone().into()), Ok(definition));

        let mut damaged = rng.choice([of_payload, of_settings]).unwrap();
        let at = rng.usize(..damaged.len());
        damaged[at] = rng.u8(..);
        damaged.truncate(rng.usize(at..=damaged.len()));
        let damaged = Bytes::from(damaged);
        Record::decode(damaged.clone());
        Progress::decode(damaged.clone());
        let _ = Definition::decode(&queue, damaged.clone());
        assert!(salvage_payload(damaged.clone()).size() <= damaged.len());
    }
}

#[test]
fn the_docs_describe_every_key() {
    let page = include_str!("../../../../docs/stored-format.md");
    for key in Features::ALL.keys().filter(|key| !key.ends_with(['2', '3', '4', '5'])) {
        assert!(page.contains(&format!("`{key}`")), "{key}");
    }
}

//! Reads and writes the fields of the API's messages by name.

use std::sync::LazyLock;

use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};

use super::DESCRIPTORS;

const SAME_SOURCE: &str = "the messages are generated from the same descriptors";

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build has checked them"));

/// Returns every method of the API, with its path.
#[cfg(feature = "server")]
pub fn methods() -> Vec<(String, prost_reflect::MethodDescriptor)> {
    let with_path = |method: prost_reflect::MethodDescriptor| {
        (format!("/{}/{}", method.parent_service().full_name(), method.name()), method)
    };
    POOL.services().flat_map(|service| Vec::from_iter(service.methods())).map(with_path).collect()
}

pub fn descriptor<M: Name>() -> MessageDescriptor {
    POOL.get_message_by_name(&M::full_name()).expect(SAME_SOURCE)
}

pub fn dynamic<M: Name>(message: &M) -> DynamicMessage {
    DynamicMessage::decode(descriptor::<M>(), &message.encode_to_vec()[..]).expect(SAME_SOURCE)
}

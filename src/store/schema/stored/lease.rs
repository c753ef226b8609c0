//! Leases. One lease covers all the messages that one claim gave to one subscriber, 256 at most.
//!
//! The hash `leases` has a `LeaseState` under each lease's id, and more under the id with a `LeasePart`
//! after it. The sorted set `lease-ends` has each lease's id, and an `ExtendedDelivery` for each delivery
//! that has an end of its own.

use bytes::Bytes;

use super::record::Member;
use crate::{
    domain::{
        receipt::{LeaseId, Receipt},
        subscriber::Holder,
    },
    store::schema::declare::*,
};

schema! {
    layout LeaseIdParts {
        server_id: u32,
        stream: u32,
        serial: u32,
    }

    layout LeaseState {
        /// The partition's count of revoked messages when the lease was last recounted.
        reconciled_at: u64,
        /// How many deliveries have not ended.
        open: u16,
        /// A `DeliveryStatus` for each delivery.
        statuses: Rest,
    }

    codes DeliveryStatus [u8] {
        /// It ends when the lease does.
        Running = b'h',
        Extended = b'x',
        Ended = b'.',
    }

    constants LeasePart {
        /// Four MessagePack values: the list of members, the `Holder`, the partition's count of revoked messages
        /// when the lease began if all the records are plain, and the time when it began. The last ones may be missing.
        MEMBERS: &str = "m",
        /// The group of each delivery or '', as a MessagePack list. It is missing if none has a group.
        GROUPS: &str = "g",
        /// The subscriber's name. It may be empty or missing.
        ACTOR: &str = "a",
    }

    codes_of Holder [u8] {
        Shared = 0,
        Alone = 1,
        Server = 2,
        Busy = 3,
    }

    layout ExtendedDelivery {
        lease_id: LeaseId,
        /// The position in the lease, counted from 0.
        index: u8,
        member: Rest,
    }
}

/// Most scripts only compare lease ids, so they see one as a string.
impl Binary for LeaseId {
    type Value = Self;
    const ENCODING: Encoding = Encoding::Fixed(12);

    fn put(&Self { server_id, stream, serial }: &Self, out: &mut Vec<u8>) {
        LeaseIdParts::put(&LeaseIdParts { server_id, stream, serial }, out);
    }

    fn take(bytes: &mut Bytes) -> Option<Self> {
        let LeaseIdParts { server_id, stream, serial } = LeaseIdParts::take(bytes)?;
        Some(Self { server_id, stream, serial })
    }
}

impl Argument for LeaseId {
    fn lua_type() -> LuaType {
        <&[u8]>::lua_type()
    }

    fn write(&self, out: &mut Vec<u8>) {
        Self::encode(self).as_slice().write(out);
    }
}

/// Returns the members that a lease would have if `receipts`, in any order, were all of its receipts.
/// They are a MessagePack list of strings, each in its shortest form as Redis writes it.
pub fn members_if_whole(receipts: &[&Receipt]) -> Option<Vec<u8>> {
    let (lease_id, count) = (receipts.first()?.tag.lease_id, receipts.len());
    let mut by_index = vec![None; count];
    for receipt in receipts {
        *by_index.get_mut(usize::from(receipt.tag.index))? =
            Some(receipt).filter(|it| it.tag.lease_id == lease_id);
    }
    let (mut packed, mut member) = (Vec::with_capacity(count * 32), Vec::new());
    write_list_length(count, &mut packed);
    for receipt in by_index {
        let Receipt { tag, id, .. } = receipt?;
        member.clear();
        // The id is the last field, and is added without a copy of its own.
        Member::put(&Member { sequence: tag.sequence, id: Bytes::new() }, &mut member);
        member.extend(id.as_str().as_bytes());
        member.as_slice().write(&mut packed);
    }
    Some(packed)
}

//! The members of a lease, as `lua/lib/leases.lua` stores them.

use bytes::BufMut;

use super::encoding;
use crate::domain::receipt::Receipt;

/// Returns the members that a lease would have if `receipts`, in any order, were all of its receipts.
/// They are a MessagePack array of strings, each in its shortest form as Redis writes it.
pub fn members_if_whole(receipts: &[&Receipt]) -> Option<Vec<u8>> {
    let (lease_id, count) = (receipts.first()?.tag.lease_id, receipts.len());
    let mut by_index = vec![None; count];
    for receipt in receipts {
        *by_index.get_mut(usize::from(receipt.tag.index))? =
            Some(receipt).filter(|it| it.tag.lease_id == lease_id);
    }
    let mut packed = Vec::with_capacity(count * 32);
    rmp::encode::write_array_len(&mut packed, count as u32).ok()?;
    for receipt in by_index {
        let Receipt { tag, id, .. } = receipt?;
        rmp::encode::write_str_len(&mut packed, 7 + id.as_str().len() as u32).ok()?;
        encoding::put_number(&mut packed, tag.sequence);
        packed.put_slice(id.as_str().as_bytes());
    }
    Some(packed)
}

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
    match count {
        ..16 => packed.put_u8(0x90 + count as u8),
        _ => packed.put_slice(&[0xDC, (count >> 8) as u8, count as u8]),
    }
    for receipt in by_index {
        let Receipt { tag, id, .. } = receipt?;
        match 7 + id.as_str().len() {
            length @ ..32 => packed.put_u8(0xA0 + length as u8),
            length @ ..256 => packed.put_slice(&[0xD9, length as u8]),
            length => packed.put_slice(&[0xDA, (length >> 8) as u8, length as u8]),
        }
        encoding::put_number(&mut packed, tag.sequence);
        packed.put_slice(id.as_str().as_bytes());
    }
    Some(packed)
}

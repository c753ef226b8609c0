//! Makes and reads a page of packed messages. `packing.rs` gives the layout of its header.
//!
//! Its data is a `StoredPage`, compressed with Zstandard. The header has the times and sequence numbers,
//! and the data has the rest of each record.

use std::io;

use bytes::{Buf, BufMut, Bytes};
use prost::Message as _;
use zstd::{bulk, zstd_safe::CParameter};

use super::{
    packing::{PageHead, PageStatus},
    record::{Member, Record, RecordFlag, RecordHead},
};
use crate::{
    domain::{limits::MIB, time::Time},
    store::schema::declare::Binary,
};

const COMPRESSION_LEVEL: i32 = 3;
/// No page comes near this size. It keeps damaged data from using up memory.
const MAX_DATA_BYTES: usize = MIB;

#[derive(prost::Message)]
struct StoredPage {
    /// The CRC-32 of the header without its statuses, which change.
    #[prost(fixed32, tag = "1")]
    header_checksum: u32,
    /// The first byte of each record.
    #[prost(bytes = "vec", tag = "2")]
    flags: Vec<u8>,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    ids: Vec<Bytes>,
    /// What follows the creation time in each record.
    #[prost(bytes = "bytes", repeated, tag = "4")]
    rests: Vec<Bytes>,
}

impl StoredPage {
    fn compress(&self) -> io::Result<Vec<u8>> {
        let mut compressor = bulk::Compressor::new(COMPRESSION_LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        compressor.compress(&self.encode_to_vec())
    }

    fn decompress(data: &[u8]) -> Option<Self> {
        let size = zstd::zstd_safe::get_frame_content_size(data).ok()?? as usize;
        Self::decode(Bytes::from(bulk::decompress(data, size.min(MAX_DATA_BYTES)).ok()?)).ok()
    }
}

/// A message's id and record.
#[derive(Clone, Debug, PartialEq)]
pub struct PageEntry {
    pub id: Bytes,
    pub record: Bytes,
}

impl PageEntry {
    /// Returns what stands for the message in sorted sets, or nothing if its record is damaged.
    pub fn member(&self) -> Vec<u8> {
        let member = |head: RecordHead| Member { sequence: head.sequence, id: self.id.clone() };
        RecordHead::decode(self.record.clone())
            .map(member)
            .iter()
            .flat_map(Member::encode)
            .collect()
    }
}

pub struct EncodedPage {
    pub header: Vec<u8>,
    pub data: Vec<u8>,
    pub first_expiry: Option<Time>,
}

/// Returns the numbers of a message's row in the header.
fn cells(record: &RecordHead, first_due: Time, lowest_sequence: u64) -> [u64; 3] {
    [
        record.due.0 - first_due.0,
        record.sequence - lowest_sequence,
        record.sequence - record.created.0,
    ]
}

/// Leaves out the statuses, which change.
fn checksum(head: &PageHead, rows: &[u8]) -> u32 {
    crc32fast::hash(&[&PageHead::encode(head), rows].concat())
}

/// Returns the header and its checksum.
fn write_header(records: &[RecordHead], record_bytes: usize) -> (Vec<u8>, u32) {
    let first_due = records.first().map_or(Time(0), |record| record.due);
    let lowest_sequence = records.iter().map(|record| record.sequence).min().unwrap_or(0);
    let rows: Vec<_> = records.iter().map(|it| cells(it, first_due, lowest_sequence)).collect();
    let widths @ [due_width, sequence_width, age_width] = [0, 1, 2].map(|column| {
        let largest = rows.iter().map(|row| row[column]).max().unwrap_or(0);
        largest.max(1).ilog2() as u8 / 8 + 1
    });
    let head = PageHead {
        count: records.len() as u8,
        record_bytes: record_bytes as u32,
        first_due,
        lowest_sequence,
        due_width,
        sequence_width,
        age_width,
    };
    let mut header = PageHead::encode(&head);
    for record in records {
        let is_plain = record.flags == RecordFlag::PLAIN;
        let status = if is_plain { PageStatus::Plain } else { PageStatus::NeedsRecord };
        PageStatus::put(&status, &mut header);
    }
    let rows_at = header.len();
    for (cell, width) in rows.into_iter().flat_map(|row| row.into_iter().zip(widths)) {
        header.put_uint(cell, width.into());
    }
    let checksum = checksum(&head, &header[rows_at..]);
    (header, checksum)
}

/// Makes a page of fewer than 256 messages, which are in due order. It removes from `entries` any whose
/// record is damaged, so that the ids that are left match the page's positions.
pub fn encode(entries: &mut Vec<PageEntry>) -> io::Result<EncodedPage> {
    let (mut stored, mut heads, mut record_bytes) = (StoredPage::default(), Vec::new(), 0);
    entries.retain(|PageEntry { id, record }| {
        let sort_key = |head: &RecordHead| (head.due, head.sequence);
        let fits = |head: &RecordHead| {
            head.created.0 <= head.sequence && heads.last().map(sort_key) < Some(sort_key(head))
        };
        let mut rest = record.clone();
        let Some(head) = RecordHead::take(&mut rest).filter(fits) else { return false };
        record_bytes += 2 * id.len() + record.len();
        stored.flags.push(head.flags);
        stored.ids.push(id.clone());
        stored.rests.push(rest);
        heads.push(head);
        true
    });
    let header;
    (header, stored.header_checksum) = write_header(&heads, record_bytes);
    let expiries = entries.iter().filter_map(|entry| Record::decode(entry.record.clone())?.expires);
    Ok(EncodedPage { header, data: stored.compress()?, first_expiry: expiries.min() })
}

/// Returns a page's data without the ids and records of all but `positions`, or `None` if it is damaged.
pub fn keep_only(header: Bytes, data: &[u8], positions: &[u8]) -> Option<Vec<u8>> {
    decode(header, data, positions).filter(|entries| !entries.is_empty())?;
    let mut stored = StoredPage::decompress(data)?;
    for (position, (id, rest)) in (1..=u8::MAX).zip(stored.ids.iter_mut().zip(&mut stored.rests)) {
        if !positions.contains(&position) {
            // An empty id would tell a script that the page is damaged. No id has this byte.
            (*id, *rest) = (Bytes::from_static(b"\xFF"), Bytes::new());
        }
    }
    stored.compress().ok()
}

/// Returns the messages at `positions`, which count from 1, or `None` if the page is damaged.
pub fn decode(mut header: Bytes, data: &[u8], positions: &[u8]) -> Option<Vec<PageEntry>> {
    let stored = StoredPage::decompress(data)?;
    let head = PageHead::take(&mut header)?;
    let rows = header.get(stored.ids.len()..)?;
    if checksum(&head, rows) != stored.header_checksum {
        return None;
    }
    let widths = [head.due_width, head.sequence_width, head.age_width].map(usize::from);
    let entry = |position: &u8| {
        let index = usize::from(*position).checked_sub(1)?;
        let mut row = rows.get(index * widths.iter().sum::<usize>()..)?;
        let [due, sequence, age] = widths.map(|width| row.try_get_uint(width).ok());
        let (sequence, rest) = (head.lowest_sequence + sequence?, stored.rests.get(index)?);
        let record_head = RecordHead {
            flags: *stored.flags.get(index)?,
            sequence,
            due: Time(head.first_due.0 + due?),
            created: Time(sequence - age?),
        };
        let mut record = Vec::with_capacity(32 + rest.len());
        RecordHead::put(&record_head, &mut record);
        record.put_slice(rest);
        Some(PageEntry { id: stored.ids.get(index)?.clone(), record: record.into() })
    };
    positions.iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_entries(rng: &mut fastrand::Rng) -> Vec<PageEntry> {
        let (mut due, step) = (rng.u64(..1 << 50), 1 << rng.u8(1..40));
        let entry = |number: u8| {
            due += rng.u64(1..step);
            let (sequence, flags) = ((1 << 50) + rng.u64(..step), RecordFlag::PLAIN + rng.u8(..2));
            let created = Time(sequence - rng.u64(..step));
            let mut record =
                RecordHead::encode(&RecordHead { flags, sequence, due: Time(due), created });
            record.extend((0..rng.usize(..40)).map(|_| rng.u8(..)));
            PageEntry { id: number.to_string().into(), record: record.into() }
        };
        (1..=step.ilog2() as u8 * 4).map(entry).collect()
    }

    #[test]
    fn a_page_reads_back_and_any_changed_byte_is_noticed_or_harmless() {
        let mut rng = fastrand::Rng::with_seed(17);
        for _ in 0..300 {
            let entries = random_entries(&mut rng);
            let EncodedPage { mut header, mut data, .. } = encode(&mut entries.clone()).unwrap();
            let positions: Vec<u8> = (1..=entries.len() as u8).collect();
            assert_eq!(decode(header.clone().into(), &data, &positions).as_ref(), Some(&entries));

            let part = if rng.bool() { &mut header } else { &mut data };
            let at = rng.usize(..part.len());
            part[at] ^= rng.u8(1..);
            assert!(decode(header.into(), &data, &positions).is_none_or(|read| read == entries));
        }
    }
}

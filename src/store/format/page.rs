//! A page of packed messages. `lua/lib/packing/header.lua` gives the layout of its header.
//!
//! Its data is a `StoredPage`, compressed with Zstandard. The header has the times and sequence numbers,
//! and the data has the rest of each record.

use std::io;

use bytes::{Buf, BufMut, Bytes};
use prost::Message as _;
use zstd::{bulk, zstd_safe::CParameter};

use super::{
    encoding::{put_number, take_number},
    record::take_header,
};
use crate::domain::{limits::MIB, time::Time};

/// The flags of a record that has nothing but its times and its payload.
const PLAIN: u8 = 0xA0;
const STATUSES_AT: usize = 22;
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

/// A message's id and record.
#[derive(Clone, Debug, PartialEq)]
pub struct PageEntry {
    pub id: Bytes,
    pub record: Bytes,
}

impl PageEntry {
    /// Returns what stands for the message in sorted sets. Its record must be one that `encode` has kept.
    pub fn member(&self) -> Vec<u8> {
        [&self.record[1..8], &self.id].concat()
    }

    /// Returns the payload of a record that has no flags.
    pub fn plain_payload(self) -> Option<Bytes> {
        split(self.record).map(|(_, _, rest)| rest)
    }
}

pub struct EncodedPage {
    pub header: Vec<u8>,
    pub data: Vec<u8>,
    pub first_expiry: Option<Time>,
}

/// What the header holds of one record.
#[derive(Clone, Copy)]
struct Row {
    due: u64,
    sequence: u64,
    created: u64,
}

/// Splits a record into its flags, its row and the rest.
fn split(mut record: Bytes) -> Option<(u8, Row, Bytes)> {
    let flags = record.try_get_u8().ok()?;
    let (sequence, due, created) =
        (take_number(&mut record)?, take_number(&mut record)?, take_number(&mut record)?);
    (created <= sequence).then_some((flags, Row { due, sequence, created }, record))
}

fn checksum(header: &[u8], count: usize) -> Option<u32> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header.get(..STATUSES_AT)?);
    hasher.update(header.get(STATUSES_AT + count..)?);
    Some(hasher.finalize())
}

fn write_header(rows: &[Row], flags: &[u8], record_bytes: usize) -> Vec<u8> {
    let first_due = rows.first().map_or(0, |row| row.due);
    let lowest_sequence = rows.iter().map(|row| row.sequence).min().unwrap_or(0);
    let cells = |row: &Row| {
        [row.due - first_due, row.sequence - lowest_sequence, row.sequence - row.created]
    };
    let widths = [0, 1, 2].map(|column| {
        let largest = rows.iter().map(|row| cells(row)[column]).max().unwrap_or(0);
        largest.max(1).ilog2() as u8 / 8 + 1
    });
    let mut header = vec![rows.len() as u8];
    header.put_u32(record_bytes as u32);
    put_number(&mut header, first_due);
    put_number(&mut header, lowest_sequence);
    header.put_slice(&widths);
    header.extend(flags.iter().map(|&flags| if flags == PLAIN { b'p' } else { b'r' }));
    for (cell, width) in rows.iter().flat_map(|row| cells(row).into_iter().zip(widths)) {
        header.put_uint(cell, width.into());
    }
    header
}

/// Makes a page of fewer than 256 messages, which are in due order. It removes from `entries` any whose
/// record is damaged, so that the ids that are left match the page's positions.
pub fn encode(entries: &mut Vec<PageEntry>) -> io::Result<EncodedPage> {
    let (mut stored, mut rows, mut record_bytes) = (StoredPage::default(), Vec::<Row>::new(), 0);
    entries.retain(|PageEntry { id, record }| {
        let is_in_order = |row: &Row| {
            rows.last().is_none_or(|last| (last.due, last.sequence) < (row.due, row.sequence))
        };
        let Some((flags, row, rest)) = split(record.clone()).filter(|(_, row, _)| is_in_order(row))
        else {
            return false;
        };
        record_bytes += 2 * id.len() + record.len();
        rows.push(row);
        stored.flags.push(flags);
        stored.ids.push(id.clone());
        stored.rests.push(rest);
        true
    });
    let header = write_header(&rows, &stored.flags, record_bytes);
    stored.header_checksum = checksum(&header, rows.len()).unwrap_or(0);
    let mut compressor = bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    let expiries =
        entries.iter().filter_map(|entry| take_header(&mut entry.record.clone())?.expires);
    Ok(EncodedPage {
        header,
        data: compressor.compress(&stored.encode_to_vec())?,
        first_expiry: expiries.min(),
    })
}

/// Returns the messages at `positions`, which count from 1, or `None` if the page is damaged.
pub fn decode(header: &[u8], data: &[u8], positions: &[u8]) -> Option<Vec<PageEntry>> {
    let size = zstd::zstd_safe::get_frame_content_size(data).ok()?? as usize;
    let stored =
        StoredPage::decode(Bytes::from(bulk::decompress(data, size.min(MAX_DATA_BYTES)).ok()?))
            .ok()?;
    let count = stored.ids.len();
    if checksum(header, count)? != stored.header_checksum {
        return None;
    }
    let mut fields = &header[5..];
    let (first_due, lowest_sequence) = (take_number(&mut fields)?, take_number(&mut fields)?);
    let (widths, rows) =
        (fields.first_chunk::<3>()?.map(usize::from), &header[STATUSES_AT + count..]);
    let entry = |position: &u8| {
        let index = usize::from(*position).checked_sub(1)?;
        let mut row = rows.get(index * widths.iter().sum::<usize>()..)?;
        let [due, sequence, age] = widths.map(|width| row.try_get_uint(width).ok());
        let (sequence, rest) = (lowest_sequence + sequence?, stored.rests.get(index)?);
        let mut record = Vec::with_capacity(32 + rest.len());
        record.put_u8(*stored.flags.get(index)?);
        for number in [sequence, first_due + due?, sequence - age?] {
            put_number(&mut record, number);
        }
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
            let (sequence, mut record) = ((1 << 50) + rng.u64(..step), vec![PLAIN + rng.u8(..2)]);
            for number in [sequence, due, sequence - rng.u64(..step)] {
                put_number(&mut record, number);
            }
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
            assert_eq!(decode(&header, &data, &positions).as_ref(), Some(&entries));

            let part = if rng.bool() { &mut header } else { &mut data };
            let at = rng.usize(..part.len());
            part[at] ^= rng.u8(1..);
            assert!(decode(&header, &data, &positions).is_none_or(|read| read == entries));
        }
    }
}

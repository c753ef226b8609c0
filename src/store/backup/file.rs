//! Writes and reads a backup file, a block at a time.
//!
//! It starts with `MAGIC` and the version. Each block is its length, and then a Zstandard frame with a checksum,
//! which holds entries that each follow their length as protobuf writes it. A length of 0 ends the blocks, and the
//! SHA-256 of all that came before follows. Numbers take four bytes, and are big-endian.

use std::io::{self, Read, Write};

use bytes::Bytes;
use prost::Message as _;
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use zstd::{bulk, zstd_safe::CParameter};

use super::entries::{Counts, Entry, Kind};
use crate::domain::limits::MIB;

pub const MAGIC: &[u8] = b"delayq backup\n";
const VERSION: u32 = 1;
const COMPRESSION_LEVEL: i32 = 3;
/// A block ends once it has this much.
const BLOCK_BYTES: usize = MIB;
/// No block comes near this size. It keeps a damaged file from using up memory.
const MAX_BLOCK_BYTES: usize = 64 * MIB;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a backup of delayq's")]
    NotABackup,
    #[error("it is from a later release of delayq, or is damaged")]
    Newer,
    #[error("it is cut short, after {0} bytes")]
    CutShort(u64),
    #[error("it is damaged, within its first {0} bytes")]
    Damaged(u64),
    #[error(transparent)]
    Io(io::Error),
}

pub struct Writer<W> {
    out: W,
    digest: Context,
    compressor: bulk::Compressor<'static>,
    block: Vec<u8>,
    written: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut compressor = bulk::Compressor::new(COMPRESSION_LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        let mut writer =
            Self { out, digest: Context::new(&SHA256), compressor, block: Vec::new(), written: 0 };
        writer.put(&[MAGIC, &VERSION.to_be_bytes()].concat())?;
        Ok(writer)
    }

    pub fn add(&mut self, entry: Kind) -> io::Result<()> {
        Entry { kind: Some(entry) }.encode_length_delimited(&mut self.block)?;
        if self.block.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    /// Returns the size of the file.
    pub fn finish(mut self) -> io::Result<u64> {
        if !self.block.is_empty() {
            self.end_block()?;
        }
        self.put(&[0; 4])?;
        self.put(self.digest.clone().finish().as_ref())?;
        self.out.flush().map(|()| self.written)
    }

    fn end_block(&mut self) -> io::Result<()> {
        let frame = self.compressor.compress(&self.block)?;
        self.block.clear();
        self.put(&(frame.len() as u32).to_be_bytes())?;
        self.put(&frame)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.digest.update(bytes);
        self.written += bytes.len() as u64;
        self.out.write_all(bytes)
    }
}

pub struct Reader<R> {
    input: R,
    digest: Context,
    read: u64,
    counted: Counts,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R) -> Result<Self, ReadError> {
        let mut reader =
            Self { input, digest: Context::new(&SHA256), read: 0, counted: Counts::default() };
        match reader.take(MAGIC.len()) {
            Err(error @ ReadError::Io(_)) => Err(error),
            Ok(start) if start == MAGIC => match reader.take_number()? {
                VERSION => Ok(reader),
                _ => Err(ReadError::Newer),
            },
            _ => Err(ReadError::NotABackup),
        }
    }

    /// Reads the whole file, and returns its counts if it is whole.
    pub fn verify(mut self) -> Result<Counts, ReadError> {
        loop {
            if let Some(Kind::End(counts)) = self.next_block()?.pop() {
                return Ok(counts);
            }
        }
    }

    /// The last block ends with `Kind::End`, and is returned only if the whole file is sound.
    pub fn next_block(&mut self) -> Result<Vec<Kind>, ReadError> {
        let length = self.take_number()? as usize;
        if !(1..=MAX_BLOCK_BYTES).contains(&length) {
            return Err(ReadError::Damaged(self.read));
        }
        let frame = self.take(length)?;
        let mut block = decompress(&frame).ok_or(ReadError::Damaged(self.read))?;
        let mut entries = Vec::new();
        while !block.is_empty() {
            let entry = Entry::decode_length_delimited(&mut block)
                .map_err(|_| ReadError::Damaged(self.read))?;
            let kind = entry.kind.ok_or(ReadError::Newer)?;
            self.counted.add_entry(&kind);
            entries.push(kind);
        }
        if let Some(Kind::End(counts)) = entries.last() {
            self.check_end(*counts)?;
        }
        Ok(entries)
    }

    fn check_end(&mut self, counts: Counts) -> Result<(), ReadError> {
        let is_last = self.take_number()? == 0;
        let expected = self.digest.clone().finish();
        let is_sound = is_last
            && self.take(SHA256_OUTPUT_LEN)? == expected.as_ref()
            && self.input.read(&mut [0]).map_err(ReadError::Io)? == 0
            && counts.stored() == self.counted.stored();
        is_sound.then_some(()).ok_or(ReadError::Damaged(self.read))
    }

    fn take_number(&mut self) -> Result<u32, ReadError> {
        Ok(self.take(4)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)))
    }

    fn take(&mut self, count: usize) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::with_capacity(count);
        self.input.by_ref().take(count as u64).read_to_end(&mut bytes).map_err(ReadError::Io)?;
        self.digest.update(&bytes);
        self.read += bytes.len() as u64;
        if bytes.len() < count { Err(ReadError::CutShort(self.read)) } else { Ok(bytes) }
    }
}

fn decompress(frame: &[u8]) -> Option<Bytes> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()?? as usize;
    bulk::decompress(frame, size.min(MAX_BLOCK_BYTES)).ok().map(Bytes::from)
}

#[cfg(test)]
mod tests {
    use super::{super::entries::Queue, *};

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let (mut file, counts) = (Vec::new(), Counts { queues: 1, ..Counts::default() });
        let mut writer = Writer::new(&mut file).unwrap();
        writer
            .add(Kind::Queue(Queue { name: "orders".into(), settings: "settings".into() }))
            .unwrap();
        writer.end_block().unwrap();
        writer.add(Kind::End(counts)).unwrap();
        writer.finish().unwrap();
        let verify = |bytes: &[u8]| Reader::new(bytes).and_then(Reader::verify).ok();
        assert_eq!(verify(&file), Some(counts));
        assert_eq!(verify(&[&file[..], b"x"].concat()), None);
        for at in 0..file.len() {
            assert_eq!(verify(&file[..at]), None, "cut at {at}");
            for bit in 0..8 {
                let mut changed = file.clone();
                changed[at] ^= 1 << bit;
                assert_eq!(verify(&changed), None, "changed at {at}");
            }
        }
    }
}

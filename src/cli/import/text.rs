//! Turns a file, however it was saved, into UTF-8 with plain line ends.
//!
//! The result is a temporary file, which can be read twice even if the original is a pipe.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Seek, Write},
};

use anyhow::{Result, bail, ensure};
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::domain::limits::{KIB, MIB};

/// Enough for the largest body with every byte escaped.
const LONGEST_LINE: usize = 8 * MIB;

pub struct Text(File);

pub fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected one such as windows-1252, gbk or shift_jis")
}

/// UTF-16 with no byte order mark shows in the zero halves of its commas and digits.
fn guess(start: &[u8]) -> Result<&'static Encoding> {
    ensure!(
        !start.starts_with(b"PK\x03\x04") && !start.starts_with(b"\xd0\xcf\x11\xe0"),
        "it is a workbook or an archive; save it as CSV"
    );
    ensure!(!start.starts_with(b"\x1f\x8b"), "it is compressed; unpack it first");
    let zeros = |offset| start.iter().skip(offset).step_by(2).filter(|byte| **byte == 0).count();
    Ok(match (zeros(0), zeros(1)) {
        (even, odd) if odd > start.len() / 16 && odd > even => UTF_16LE,
        (even, _) if even > start.len() / 16 => UTF_16BE,
        _ => UTF_8,
    })
}

impl Text {
    pub fn decode(mut input: impl Read, given: Option<&'static Encoding>) -> Result<Self> {
        let (mut chunk, mut out) = (Vec::new(), BufWriter::new(tempfile::tempfile()?));
        input.by_ref().take(64 * KIB as u64).read_to_end(&mut chunk)?;
        let mut decoder = given.unwrap_or(guess(&chunk)?).new_decoder();
        let (mut line, mut after_return) = (1, false);
        loop {
            let mut text = String::with_capacity(4 * chunk.len() + 16);
            let (result, _) =
                decoder.decode_to_string_without_replacement(&chunk, &mut text, chunk.is_empty());
            for byte in text.bytes() {
                ensure!(
                    byte != 0,
                    "line {line}: it has a NUL character, so this is not a text file in UTF-8 or UTF-16"
                );
                if !(std::mem::replace(&mut after_return, byte == b'\r') && byte == b'\n') {
                    line += u64::from(b"\r\n".contains(&byte));
                    out.write_all(&[if byte == b'\r' { b'\n' } else { byte }])?;
                }
            }
            if result != DecoderResult::InputEmpty {
                let name = decoder.encoding().name();
                bail!(
                    "line {line}: it is not {name}; save the file as UTF-8, or give --encoding, such as windows-1252"
                );
            } else if chunk.is_empty() {
                return Ok(Self(out.into_inner()?));
            }
            chunk.clear();
            input.by_ref().take(64 * KIB as u64).read_to_end(&mut chunk)?;
        }
    }

    /// From the start. An earlier `Lines` must not be used after this.
    pub fn lines(&self) -> Result<Lines> {
        let mut file = self.0.try_clone()?;
        file.rewind()?;
        Ok(Lines { reader: BufReader::new(file), number: 0 })
    }
}

pub struct Lines {
    reader: BufReader<File>,
    /// Of the line last read.
    pub number: u64,
}

impl Lines {
    /// Files that were joined together have a byte order mark at the start of each.
    pub fn next(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        let length = self.reader.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)?;
        self.number += 1;
        ensure!(length < LONGEST_LINE, "line {}: it is longer than 8 MiB", self.number);
        let line = String::from_utf8(line)?;
        Ok((length > 0).then(|| line.trim_start_matches('\u{feff}').trim_end_matches('\n').into()))
    }
}

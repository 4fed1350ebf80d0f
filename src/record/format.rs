//! A record is gzip members of JSON lines: the format's version, entries, and last a checksum of
//! all the members before it. docs/backups.md describes it for users.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::{
    Compression,
    bufread::{GzDecoder, MultiGzDecoder},
    write::GzEncoder,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Entry, format_1};

pub const VERSION: u64 = 3;
/// How gzip data begins.
pub const MAGIC: [u8; 2] = [0x1f, 0x8b];
pub const MAX_BYTES: u64 = 4 << 30;
const MAX_LINE: u64 = 16 << 20;

#[derive(thiserror::Error, Debug, PartialEq)]
pub enum Fault {
    #[error("it is not a teardown backup")]
    Foreign,
    #[error("it has format {0}, and this version reads up to format {VERSION}; use a newer teardown")]
    Newer(u64),
    #[error("it is truncated or damaged")]
    Damaged,
    #[error("it is over the limit of 4 GiB unpacked, or of 16 MiB a line")]
    TooLarge,
    #[error("it was deleted or altered after the teardown began")]
    Lost,
}

impl From<io::Error> for Fault {
    fn from(_: io::Error) -> Self {
        Self::Damaged
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    teardown_backup: u64,
}

#[derive(Serialize, Deserialize)]
struct End {
    sha256: String,
}

fn member<T: Serialize>(to: &mut Vec<u8>, lines: &[T]) -> io::Result<()> {
    let mut packed = BufWriter::with_capacity(1 << 16, GzEncoder::new(to, Compression::fast()));
    for line in lines {
        serde_json::to_writer(&mut packed, line)?;
        packed.write_all(b"\n")?;
    }
    packed.into_inner()?.finish().map(drop)
}

/// What `read` found before the end mark.
#[derive(Debug, PartialEq)]
pub struct Extent {
    pub length: usize,
    /// The format of its last entries.
    pub format: u64,
}

/// `format` is that of the entries so far. A teardown that an earlier release began goes on in this one's.
pub fn append(segments: &mut Vec<u8>, format: u64, entries: &[Entry]) -> Result<(), Fault> {
    // What could not be read back must not be trusted as a backup.
    let size = |entry: &Entry| if let Entry::Object { body: Some(body), .. } = entry { body.get().len() } else { 0 };
    if entries.iter().map(size).sum::<usize>() as u64 > MAX_BYTES / 4 * 3 {
        return Err(Fault::TooLarge);
    }
    if format != VERSION {
        member(segments, &[Start { teardown_backup: VERSION }])?;
    }
    Ok(member(segments, entries)?)
}

pub fn end_mark(segments: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut mark = Vec::new();
    member(&mut mark, &[End { sha256: hex::encode(Sha256::digest(segments)) }])?;
    Ok(mark)
}

/// Measures without keeping anything. Most records are too small to need it.
fn is_too_large(bytes: &[u8]) -> bool {
    const BEST_DEFLATE_RATIO: u64 = 1032;
    let unpack = || io::copy(&mut MultiGzDecoder::new(bytes).take(MAX_BYTES + 1), &mut io::sink());
    bytes.len() as u64 * BEST_DEFLATE_RATIO > MAX_BYTES && unpack().is_ok_and(|size| size > MAX_BYTES)
}

/// Visits every entry, in the shape that it has in this release.
pub fn read(bytes: &[u8], mut visit: impl FnMut(Entry)) -> Result<Extent, Fault> {
    if !bytes.starts_with(&MAGIC) {
        return Err(if bytes.len() < 2 { Fault::Damaged } else { Fault::Foreign });
    }
    if is_too_large(bytes) {
        return Err(Fault::TooLarge);
    }
    let (mut rest, mut line, mut format) = (bytes, Vec::new(), 0);
    while !rest.is_empty() {
        let offset = bytes.len() - rest.len();
        let (mut lines, mut end) = (BufReader::new(GzDecoder::new(&mut rest)), None);
        while lines.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 > MAX_LINE {
                return Err(Fault::TooLarge);
            } else if format == 0 || line.starts_with(b"{\"teardownBackup\"") {
                format = match serde_json::from_slice::<Start>(&line).map_err(|_| Fault::Foreign)?.teardown_backup {
                    known @ 1..=VERSION => known,
                    other => return Err(Fault::Newer(other)),
                };
            } else if line.starts_with(b"{\"sha256\"") {
                end = serde_json::from_slice::<End>(&line).ok();
            } else {
                let entry = if format == 1 { format_1::entry(&line) } else { serde_json::from_slice(&line) };
                visit(entry.map_err(|_| Fault::Damaged)?);
            }
            line.clear();
        }
        drop(lines);
        if end.is_some_and(|end| rest.is_empty() && end.sha256 == hex::encode(Sha256::digest(&bytes[..offset]))) {
            return Ok(Extent { length: offset, format });
        }
    }
    Err(Fault::Damaged)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        model::Mutation,
        record::{Action, Change, Milestone},
    };

    fn sample() -> (Vec<u8>, usize) {
        let mut segments = Vec::new();
        append(&mut segments, 0, &[Entry::Milestone(Milestone::Joined)]).unwrap();
        append(&mut segments, VERSION, &[Entry::Milestone(Milestone::Succeeded)]).unwrap();
        ([segments.clone(), end_mark(&segments).unwrap()].concat(), segments.len())
    }

    #[test]
    fn what_is_appended_is_read_back() {
        let ((bytes, length), mut count) = (sample(), 0);
        assert_eq!(read(&bytes, |_| count += 1), Ok(Extent { length, format: VERSION }));
        assert_eq!(count, 2);
    }

    // These must never be made again: every later release has to read these bytes.
    const FORMAT_1: &[u8] = include_bytes!("../../tests/fixtures/format-1.backup");
    const FORMAT_1_CLEANUPS: &[u8] = include_bytes!("../../tests/fixtures/format-1-cleanups.backup");
    const FORMAT_2: &[u8] = include_bytes!("../../tests/fixtures/format-2.backup");
    const FORMAT_3: &[u8] = include_bytes!("../../tests/fixtures/format-3.backup");

    /// The entries as they are stored, and as they are understood.
    fn entries_of(bytes: &[u8]) -> (Vec<Value>, Vec<Value>) {
        let (mut text, mut understood) = (String::new(), Vec::new());
        MultiGzDecoder::new(bytes).read_to_string(&mut text).unwrap();
        let stored: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        read(bytes, |entry| understood.push(serde_json::to_value(entry).unwrap())).unwrap();
        (stored[1..stored.len() - 1].to_vec(), understood)
    }

    #[test]
    fn every_entry_of_format_1_means_what_it_did() {
        let (expected, understood): (Vec<_>, Vec<_>) =
            [FORMAT_1, FORMAT_1_CLEANUPS].map(entries_of).into_iter().unzip();
        let (mut expected, understood) = (expected.concat(), understood.concat());
        for change in expected.iter_mut().filter_map(|entry| entry.get_mut("change")) {
            let patch = change.as_object_mut().unwrap().remove("patch");
            change["undo"] = match patch {
                Some(patch) => json!({"patch": {"set": change["undo"], "was": patch}}),
                None => json!({"addOwners": change["undo"]}),
            };
        }
        assert_eq!(understood, expected);
        for key in ["spared", "skipped", "change"] {
            assert!(understood.iter().any(|entry| entry.get(key).is_some()), "{key}");
        }
    }

    #[test]
    fn every_entry_of_format_2_means_what_it_did() {
        let (stored, understood) = entries_of(FORMAT_2);
        assert_eq!(understood, stored);
        for undo in ["patch", "addOwners", "addFinalizers"] {
            assert!(stored.iter().any(|entry| entry["change"]["undo"].get(undo).is_some()), "{undo}");
        }
    }

    #[test]
    fn every_entry_of_format_3_means_what_it_did() {
        let (stored, understood) = entries_of(FORMAT_3);
        assert_eq!(understood, stored);
        for key in ["/header/asker/user", "/kept", "/done", "/ended", "/putBack", "/change/undo/moveFields"] {
            assert!(stored.iter().any(|entry| entry.pointer(key).is_some()), "{key}");
        }
    }

    #[test]
    fn a_record_that_an_earlier_release_began_can_be_added_to() {
        let mut count = 0;
        let Extent { length, format } = read(FORMAT_1, |_| count += 1).unwrap();
        let undo = Mutation::AddFinalizers(vec!["example.com/cleanup".into()]);
        let change = Change { id: Default::default(), action: Action::RemoveFinalizers, undo };
        let mut segments = FORMAT_1[..length].to_vec();

        append(&mut segments, format, &[Entry::Change(change.clone())]).unwrap();

        let (_, understood) = entries_of(&[segments.clone(), end_mark(&segments).unwrap()].concat());
        assert_eq!(understood[count..], [json!({ "change": change })]);
    }

    #[test]
    fn a_cut_anywhere_is_noticed() {
        let (bytes, _) = sample();
        for length in 0..bytes.len() {
            assert_eq!(read(&bytes[..length], |_| ()), Err(Fault::Damaged), "cut at {length}");
        }
    }

    #[test]
    fn a_later_format_is_named() {
        let mut bytes = Vec::new();
        member(&mut bytes, &[Start { teardown_backup: VERSION + 1 }]).unwrap();
        assert_eq!(read(&bytes, |_| ()), Err(Fault::Newer(VERSION + 1)));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut bytes = Vec::new();
        member(&mut bytes, &["x".repeat(MAX_LINE as usize)]).unwrap();
        assert_eq!(read(&bytes, |_| ()), Err(Fault::TooLarge));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_changed_byte_of_the_content_is_noticed(at: prop::sample::Index, flip in 1..=255u8) {
            let (mut bytes, length) = sample();
            bytes[at.index(length)] ^= flip;
            prop_assert!(read(&bytes, |_| ()).is_err());
        }
    }
}

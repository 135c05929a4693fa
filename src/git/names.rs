//! Paths as text. Git allows any bytes in a name, so each byte that is not UTF-8 is kept as a
//! character for private use, and two names never become one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The byte `b` is kept as the character `STAND_INS + b`.
const STAND_INS: u32 = 0x0010_FE00;

fn stands_for(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STAND_INS)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn name_of(bytes: &[u8]) -> String {
    if let Some(plain) = str::from_utf8(bytes).ok().filter(|text| text.is_ascii()) {
        return plain.to_owned();
    }
    let stand_in = |&byte: &u8| char::from_u32(STAND_INS + u32::from(byte));
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stands_for(character) {
                Some(_) => {
                    name.extend(character.to_string().as_bytes().iter().filter_map(stand_in));
                }
                None => name.push(character),
            }
        }
        name.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    name
}

pub(super) fn bytes_of(name: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(name.len());
    for character in name.chars() {
        match stands_for(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// The path on disk that [`name_of`] gave `name` for.
pub fn path_of(name: &str) -> PathBuf {
    OsString::from_vec(bytes_of(name)).into()
}

/// Input for a git command that reads `-z` lists.
pub(super) fn list_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    names.into_iter().flat_map(|name| bytes_of(name.as_ref()).into_iter().chain([0])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_from_their_name() {
        let pieces: [&[u8]; 6] =
            [b"a/", "é".as_bytes(), b"\xe9", b"\xff", b"\xf4\x8f", "\u{10fee9}".as_bytes()];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..5).flat_map(|_| pieces[random.usize(..6)]).copied().collect();
            assert_eq!(bytes_of(&name_of(&bytes)), bytes);
        }
        assert_eq!(name_of("größe 1.py".as_bytes()), "größe 1.py");
    }
}

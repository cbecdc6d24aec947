//! A file's bytes to text and back, without loss.

/// A byte that is not UTF-8, as in a comment saved in Latin-1, travels as a private-use character.
const STRAY_BYTES: u32 = 0x10_FF00;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Utf8 { has_mark: bool, has_stray_bytes: bool },
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    /// `None` if the text could not be written back as the same bytes.
    pub fn decode(bytes: &[u8]) -> Option<(Self, String)> {
        let (encoding, text) = match encoding_rs::Encoding::for_bom(bytes) {
            Some((wide, _)) if wide != encoding_rs::UTF_8 => {
                let is_big_endian = wide == encoding_rs::UTF_16BE;
                (Self::Utf16 { is_big_endian }, wide.decode(bytes).0.into_owned())
            }
            mark => {
                let (mut text, mut has_stray_bytes) = (String::new(), false);
                for chunk in bytes[mark.map_or(0, |(_, length)| length)..].utf8_chunks() {
                    text += chunk.valid();
                    let stand_in = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
                    text.extend(chunk.invalid().iter().filter_map(stand_in));
                    has_stray_bytes |= !chunk.invalid().is_empty();
                }
                (Self::Utf8 { has_mark: mark.is_some(), has_stray_bytes }, text)
            }
        };
        (encoding.encode(&text) == bytes).then_some((encoding, text))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf16 { is_big_endian } => {
                let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
            }
            Self::Utf8 { has_mark, has_stray_bytes } => {
                let mut bytes = Vec::from(if has_mark { "\u{FEFF}" } else { "" });
                for c in text.chars() {
                    match u32::from(c).checked_sub(STRAY_BYTES).filter(|_| has_stray_bytes) {
                        Some(byte) => bytes.push(byte as u8),
                        None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
                    }
                }
                bytes
            }
        }
    }
}

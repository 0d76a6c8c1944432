//! Decodes a string that has escapes. An annotation that holds JSON has one every few bytes.

use super::{DecodeError, scan};

/// Text between escapes is copied this much at once, which needs no call to `memcpy`.
const STRIDE: usize = 32;

/// What each letter stands for after a backslash, or else 0.
const MEANINGS: [u8; 256] = {
    let (letters, meanings) = (br#""\/bfnrt"#, b"\"\\/\x08\x0c\n\r\t");
    let (mut table, mut index) = ([0; 256], 0);
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

/// The string whose contents start at `start` of UTF-8 text, and the offset just past it.
pub(super) fn string_at(bytes: &[u8], start: usize) -> Result<(String, usize), DecodeError> {
    let quote = scan::string_end(bytes, start).ok_or_else(|| DecodeError::syntax(start))? - 1;
    // No escape is shorter than what it stands for.
    let mut out = vec![0; quote - start + STRIDE];
    let (mut read, mut written) = (start, 0);
    scan::each_escape::<DecodeError>(bytes, (start, quote), |backslash| {
        // The second half of a surrogate pair was read with the first.
        let Some(plain) = backslash.checked_sub(read) else {
            return Ok(());
        };
        copy(&bytes[read..], &mut out[written..], plain);
        written += plain;
        let meaning = MEANINGS[usize::from(bytes[backslash + 1])];
        if meaning != 0 {
            out[written] = meaning;
            (read, written) = (backslash + 2, written + 1);
            return Ok(());
        }
        let (character, length) =
            unicode(&bytes[backslash..quote]).ok_or_else(|| DecodeError::syntax(backslash + 1))?;
        read = backslash + length;
        written += character.encode_utf8(&mut out[written..]).len();
        Ok(())
    })?;
    copy(&bytes[read..], &mut out[written..], quote - read);
    out.truncate(written + quote - read);
    let string = String::from_utf8(out).expect("whole characters were copied");
    Ok((string, quote + 1))
}

/// Copies at least `length` bytes.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8], length: usize) {
    match (from.first_chunk::<STRIDE>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if length <= STRIDE => *to = *from,
        _ => to[..length].copy_from_slice(&from[..length]),
    }
}

/// The character of the `\u` escape that starts `text`, and the escape's length. Half of a
/// surrogate pair becomes U+FFFD, as in Go.
fn unicode(text: &[u8]) -> Option<(char, usize)> {
    const LENGTH: usize = r"\u0000".len();
    let unit = |text: &[u8]| {
        let mut digits = text.get(..LENGTH)?.strip_prefix(br"\u")?.iter();
        digits.try_fold(0, |unit, digit| {
            Some(unit << 4 | char::from(*digit).to_digit(16)? as u16)
        })
    };
    let units = [unit(text)?].into_iter();
    let second = std::iter::from_fn(|| unit(&text[LENGTH..])).take(1);
    Some(match char::decode_utf16(units.chain(second)).next()? {
        Ok(character) => (character, character.len_utf16() * LENGTH),
        Err(_) => (char::REPLACEMENT_CHARACTER, LENGTH),
    })
}

#[cfg(test)]
mod tests {
    use super::string_at;

    #[test]
    fn agrees_with_serde_json_wherever_the_escapes_fall() {
        let plain = "x".repeat(37);
        let parts = [
            "a",
            "é",
            "😀",
            "u",
            &plain,
            r"\\",
            r"\\",
            r#"\""#,
            r"\n",
            r"\/",
            r"\b",
            r"\f",
            r"\r",
            r"\t",
            r"\u003c",
            r"\u20AC",
            r"\ud83d\ude00",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut text = String::from('"');
            text.extend((0..random.usize(..90)).flat_map(|_| random.choice(parts)));
            text.push('"');
            let expected = (serde_json::from_str(&text).unwrap(), text.len());
            text.extend((0..random.usize(..9)).flat_map(|_| random.choice(parts)));
            assert_eq!(string_at(text.as_bytes(), 1).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn mends_half_a_pair_and_refuses_other_faults() {
        let read = |text: &str| string_at(text.as_bytes(), 0).map(|(string, _)| string);
        assert_eq!(read(r#"\ud83d\u0041\ude00""#).unwrap(), "\u{fffd}A\u{fffd}");
        for malformed in [r#"\x""#, r#"\é""#, r#"\u12"34""#, r#"\u+123""#, r#"\n\""#] {
            let error = read(malformed).unwrap_err().to_string();
            assert!(error.contains("JSON"), "{malformed}: {error}");
        }
    }
}

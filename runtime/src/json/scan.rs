//! Searches JSON text many bytes at a time.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 64;

/// The offset of the first `"` or `\` from `offset` on, and which it is. This beats `memchr`
/// because most strings end within one step.
#[inline(always)]
pub(super) fn quote_or_backslash(bytes: &[u8], mut offset: usize) -> Option<(usize, u8)> {
    while let Some(chunk) = bytes.get(offset..)?.first_chunk::<LANES>() {
        let lanes = u8x16::from_array(*chunk);
        let found = (equal(lanes, b'"') | equal(lanes, b'\\')).to_bitmask();
        if found != 0 {
            let index = found.trailing_zeros() as usize % LANES;
            return Some((offset + index, chunk[index]));
        }
        offset += LANES;
    }
    quote_or_backslash_in_tail(bytes, offset)
}

#[cold]
fn quote_or_backslash_in_tail(bytes: &[u8], offset: usize) -> Option<(usize, u8)> {
    let index = bytes[offset..]
        .iter()
        .position(|byte| matches!(byte, b'"' | b'\\'))?;
    Some((offset + index, bytes[offset + index]))
}

/// The offset just past the string whose contents start at `offset`.
pub(super) fn string_end(bytes: &[u8], mut offset: usize) -> Option<usize> {
    loop {
        match quote_or_backslash(bytes, offset)? {
            (quote, b'"') => return Some(quote + 1),
            (backslash, _) => offset = backslash + 2,
        }
    }
}

/// The offset just past the list or object whose contents start at `start`.
pub(super) fn container_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (blocks, tail) = bytes[start..].as_chunks::<BLOCK>();
    let mut nesting = Nesting {
        depth: 1,
        in_string: false,
        escaped: false,
    };
    let in_whole_block = blocks
        .iter()
        .enumerate()
        .find_map(|(index, block)| Some(index * BLOCK + nesting.end_in(block)?));
    let end = in_whole_block.or_else(|| {
        let mut padded = [b' '; BLOCK];
        padded[..tail.len()].copy_from_slice(tail);
        Some(blocks.len() * BLOCK + nesting.end_in(&padded)?)
    });
    Some(start + end?)
}

/// The state of a search at the start of a block. In the masks, bit `n` stands for byte `n`.
struct Nesting {
    depth: u32,
    in_string: bool,
    /// Whether the last block ended with a backslash that escapes this one's first byte.
    escaped: bool,
}

impl Nesting {
    /// The offset just past the bracket that closes the container, if it is in `block`.
    #[inline(always)]
    fn end_in(&mut self, block: &[u8; BLOCK]) -> Option<usize> {
        // Square brackets differ from curly ones in just this bit.
        let bracket = |curly| mask(block, |lanes| equal(lanes | u8x16::splat(0x20), curly));
        let outside_strings = !self.strings(block);
        let (opens, closes) = (
            bracket(b'{') & outside_strings,
            bracket(b'}') & outside_strings,
        );
        if closes.count_ones() < self.depth {
            self.depth = self.depth + opens.count_ones() - closes.count_ones();
            return None;
        }
        let mut brackets = opens | closes;
        while brackets != 0 {
            let index = brackets.trailing_zeros();
            self.depth = if opens >> index & 1 == 1 {
                self.depth + 1
            } else {
                self.depth - 1
            };
            if self.depth == 0 {
                return Some(index as usize + 1);
            }
            brackets &= brackets - 1;
        }
        None
    }

    /// The bytes that are inside strings: those that follow an odd number of unescaped quotes.
    #[inline(always)]
    fn strings(&mut self, block: &[u8; BLOCK]) -> u64 {
        let escaped = self.escaped_bytes(mask(block, |lanes| equal(lanes, b'\\')));
        let quotes = mask(block, |lanes| equal(lanes, b'"')) & !escaped;
        let mut inside = quotes ^ u64::from(self.in_string);
        for distance in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << distance;
        }
        self.in_string = inside >> (BLOCK - 1) == 1;
        inside
    }

    #[inline(always)]
    fn escaped_bytes(&mut self, mut backslashes: u64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.escaped));
        backslashes &= !escaped;
        while backslashes != 0 {
            let first = backslashes & backslashes.wrapping_neg();
            escaped |= first << 1;
            self.escaped = first << 1 == 0;
            backslashes &= !(first | first << 1);
        }
        escaped
    }
}

#[inline(always)]
fn equal(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn mask(block: &[u8; BLOCK], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let chunks = block.as_chunks::<LANES>().0.iter();
    chunks.rfold(0, |mask, chunk| {
        mask << LANES | u64::from(test(u8x16::from_array(*chunk)).to_bitmask())
    })
}

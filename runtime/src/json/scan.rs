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

/// The offset just past the string whose contents start at `start`.
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (first, byte) = quote_or_backslash(bytes, start)?;
    if byte == b'"' {
        return Some(first + 1);
    }
    let mut escapes = Escapes::default();
    search(bytes, first, |offset, block| {
        let quotes = escapes.real_quotes(block);
        (quotes != 0).then(|| offset + quotes.trailing_zeros() as usize + 1)
    })
}

/// Gives `visit` the offset of each backslash from `start` to `end` that begins an escape. Stops
/// at the first error, and returns it.
#[inline(always)]
pub(super) fn each_escape<E>(
    bytes: &[u8],
    (start, end): (usize, usize),
    mut visit: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    let mut escapes = Escapes::default();
    let ending = search(bytes, start, |offset, block| {
        let backslashes = positions(block, b'\\');
        let mut left = backslashes & !escapes.escaped_by(backslashes);
        while left != 0
            && let backslash = offset + left.trailing_zeros() as usize
            && backslash < end
        {
            if let Err(error) = visit(backslash) {
                return Some(Err(error));
            }
            left &= left - 1;
        }
        (offset + BLOCK >= end).then_some(Ok(()))
    });
    ending.unwrap_or(Ok(()))
}

/// The offset just past the list or object whose contents start at `start`.
pub(super) fn container_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut nesting = Nesting {
        depth: 1,
        in_string: false,
        escapes: Escapes::default(),
    };
    search(bytes, start, |offset, block| {
        Some(offset + nesting.end_in(block)?)
    })
}

/// Gives `look` each block from `offset` on, with its offset, until it finds something.
#[inline(always)]
fn search<T>(
    bytes: &[u8],
    mut offset: usize,
    mut look: impl FnMut(usize, &[u8; BLOCK]) -> Option<T>,
) -> Option<T> {
    let mut padded;
    while offset < bytes.len() {
        let rest = &bytes[offset..];
        let block = match rest.first_chunk() {
            Some(whole) => whole,
            None => {
                padded = [b' '; BLOCK];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        if let found @ Some(_) = look(offset, block) {
            return found;
        }
        offset += BLOCK;
    }
    None
}

/// Follows escapes from block to block. In the masks, bit `n` stands for byte `n`.
#[derive(Default)]
struct Escapes {
    /// 1 if the last block ended with a backslash that escapes this one's first byte.
    carried: u64,
}

impl Escapes {
    /// The bytes of the next block that follow an odd number of its `backslashes`.
    #[inline(always)]
    fn escaped_by(&mut self, backslashes: u64) -> u64 {
        const ODD_BYTES: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let runs = backslashes & !self.carried;
        // The borrow travels along each run. It leaves every second backslash marked, from the
        // first on, and the byte after a run of odd length.
        let marked = (runs << 1 | ODD_BYTES).wrapping_sub(runs) ^ ODD_BYTES;
        let escaped = marked ^ (backslashes | self.carried);
        self.carried = (marked & backslashes) >> (BLOCK - 1);
        escaped
    }

    /// The quotes of the next block that open or close a string.
    #[inline(always)]
    fn real_quotes(&mut self, block: &[u8; BLOCK]) -> u64 {
        positions(block, b'"') & !self.escaped_by(positions(block, b'\\'))
    }
}

/// The state of a search at the start of a block.
struct Nesting {
    depth: u32,
    in_string: bool,
    escapes: Escapes,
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
        let mut inside = self.escapes.real_quotes(block) ^ u64::from(self.in_string);
        for distance in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << distance;
        }
        self.in_string = inside >> (BLOCK - 1) == 1;
        inside
    }
}

#[inline(always)]
fn positions(block: &[u8; BLOCK], byte: u8) -> u64 {
    mask(block, |lanes| equal(lanes, byte))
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

//! Objects kept in little memory. With its defaults, an object is often three times its manifest,
//! but it differs little from another of its kind.

use std::rc::Rc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};

/// A text that others resemble.
#[derive(Clone)]
pub(super) struct Sample(Rc<[u8]>);

/// A text, compressed with a [`Sample`] as the dictionary.
pub(super) struct Packed {
    sample: Sample,
    bytes: Box<[u8]>,
}

impl Sample {
    pub fn new(text: &str) -> Self {
        Self(text.as_bytes().into())
    }

    pub fn pack(&self, text: &str) -> Packed {
        // Copied, since shrinking the buffer in place would leave a hole beside each object.
        let bytes = compress_prepend_size_with_dict(text.as_bytes(), &self.0)[..].into();
        Packed {
            sample: self.clone(),
            bytes,
        }
    }
}

impl Packed {
    pub fn text(&self) -> String {
        let bytes = decompress_size_prepended_with_dict(&self.bytes, &self.sample.0);
        String::from_utf8(bytes.expect("it was packed here")).expect("it was text")
    }
}

#[cfg(test)]
mod tests {
    use super::Sample;

    #[test]
    fn any_text_comes_back_whatever_the_sample() {
        let mut random = fastrand::Rng::with_seed(1);
        // The last is longer than LZ4 can look back.
        let texts = [0, 1, 9, 300, 70_000].map(|length| {
            String::from_iter((0..length).flat_map(|_| random.choice(['a', '"', 'é'])))
        });
        for sample in texts.iter().map(|text| Sample::new(text)) {
            for text in &texts {
                assert_eq!(sample.pack(text).text(), *text);
            }
        }
    }
}

//! Stand-ins for what a cluster draws at random or reads from its clock.

use std::net::Ipv4Addr;

use sha2::{Digest, Sha256};

/// The instant at which everything happens.
pub(super) const NOW: &str = "2026-01-01T00:00:00Z";

/// [`NOW`] in minutes since 1970.
pub(super) const NOW_IN_MINUTES: u64 = 29_453_760;

/// Kubernetes' letters for generated names. With no vowels, they spell no words.
const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

/// An object's number, from which its drawn values follow. They are the same on each run.
#[derive(Clone, Copy, Debug)]
pub struct Draw(pub u64);

impl Draw {
    /// A version 4 UUID.
    pub fn uid(self) -> String {
        let hex = hex::encode(Sha256::digest(self.0.to_be_bytes()));
        let [a, b, c, d, e] = [0..8, 8..12, 12..15, 15..18, 18..30].map(|range| &hex[range]);
        format!("{a}-{b}-4{c}-a{d}-{e}")
    }

    /// One of `count` values. The step is a prime, so numbers under `count` get different ones.
    fn among(self, count: u64) -> u64 {
        (self.0 % count + 1) * 1_000_000_007 % count
    }

    /// `prefix` and five letters, in at most 63 bytes.
    pub(super) fn name(self, prefix: &str) -> String {
        let number = self.among(27_u64.pow(5));
        let letters = (0..5).map(|place| letter(number / 27_u64.pow(place)));
        cut(prefix, 58).chars().chain(letters).collect()
    }

    /// What stands for the hash of a Pod template.
    pub(super) fn hash(self) -> String {
        let digits = (1_000_000_000 + self.among(3_000_000_000)).to_string();
        digits.bytes().map(|digit| letter(digit.into())).collect()
    }

    /// An address in kubeadm's range for Services, past those that are kept for fixed use.
    pub(super) fn cluster_ip(self) -> String {
        let first = Ipv4Addr::new(10, 96, 1, 1).to_bits();
        Ipv4Addr::from_bits(first + self.among((1 << 20) - 258) as u32).to_string()
    }

    /// Every node port, starting at this object's.
    pub(super) fn node_ports(self) -> impl Iterator<Item = u64> {
        const COUNT: u64 = 2768;
        (0..COUNT).map(move |index| 30_000 + (self.among(COUNT) + index) % COUNT)
    }
}

fn letter(number: u64) -> char {
    ALPHABET[(number % 27) as usize].into()
}

/// The start of `text`, in at most `length` bytes.
pub(super) fn cut(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}

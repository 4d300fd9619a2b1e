//! Runs several SHA computations side by side on one core.
//!
//! Each round of a SHA instruction waits for the one before it, so a single stream leaves the unit
//! half idle. Two streams in small alternating steps let the CPU overlap them. With AVX-512,
//! sixteen streams of SHA-1 are faster still.

#[cfg(target_arch = "x86_64")]
mod wide;

use crate::base::object_id::{ObjectFormat, ObjectId};

pub(super) const BLOCK: usize = 64;
/// In blocks. Small enough that the CPU sees both streams' steps at once.
const STEP: usize = 2;

pub(super) type Block = [u8; BLOCK];

/// One computation, and the blocks that come next in it.
type Stream<'a> = (&'a mut State, &'a [Block]);

pub(super) enum State {
    Sha1([u32; 5]),
    Sha256([u32; 8]),
}

impl State {
    /// The initial values are those of FIPS 180-4.
    pub fn new(format: ObjectFormat) -> Self {
        match format {
            ObjectFormat::Sha1 => {
                Self::Sha1([0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0])
            }
            ObjectFormat::Sha256 => Self::Sha256([
                0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab,
                0x5be0cd19,
            ]),
        }
    }

    /// The hash, once the [padding](pad) has been compressed.
    pub fn id(&self) -> ObjectId {
        fn bytes<const N: usize>(words: &[u32]) -> [u8; N] {
            std::array::from_fn(|position| words[position / 4].to_be_bytes()[position % 4])
        }
        match self {
            Self::Sha1(words) => ObjectId::Sha1(bytes(words)),
            Self::Sha256(words) => ObjectId::Sha256(bytes(words)),
        }
    }

    fn compress(&mut self, blocks: &[Block]) {
        match self {
            Self::Sha1(words) => sha1::block_api::compress(words, blocks),
            Self::Sha256(words) => sha2::block_api::compress256(words, blocks),
        }
    }
}

/// How many streams this CPU can use at once.
pub(super) fn width(format: ObjectFormat) -> usize {
    match format {
        #[cfg(target_arch = "x86_64")]
        ObjectFormat::Sha1 if wide::is_available() => wide::WIDTH,
        _ => 2,
    }
}

/// Writes what ends a message of `length` bytes, and says how much that is: at most 72 bytes.
pub(super) fn pad(length: u64, room: &mut [u8]) -> usize {
    let size = BLOCK - (length.wrapping_add(8) % BLOCK as u64) as usize + 8;
    let (marker, bits) = room[..size].split_at_mut(size - 8);
    marker.fill(0);
    marker[0] = 0x80;
    bits.copy_from_slice(&length.wrapping_mul(8).to_be_bytes());
    size
}

/// All the streams must have the same number of blocks.
pub(super) fn compress(streams: &mut [Stream<'_>]) {
    #[cfg(target_arch = "x86_64")]
    if wide::try_compress(streams) {
        return;
    }
    let (pairs, rest) = streams.as_chunks_mut();
    for [(one, left), (other, right)] in pairs {
        for (left, right) in std::iter::zip(left.chunks(STEP), right.chunks(STEP)) {
            one.compress(left);
            other.compress(right);
        }
    }
    for (state, blocks) in rest {
        state.compress(blocks);
    }
}

//! SHA-1 of sixteen streams at once. Each AVX-512 register holds the same word of every stream.

use std::arch::x86_64::{
    __m512i, _mm512_add_epi32 as add, _mm512_permutex2var_epi32 as pick,
    _mm512_rol_epi32 as rotate, _mm512_set1_epi32 as repeat, _mm512_set4_epi32, _mm512_setr_epi32,
    _mm512_shuffle_epi8, _mm512_ternarylogic_epi32 as logic, _mm512_xor_si512 as xor,
};
use std::array::from_fn;
use std::mem::transmute;

use super::{Block, State, Stream};

pub(super) const WIDTH: usize = 16;
/// With fewer streams, the SHA instructions are faster.
const WORTHWHILE: usize = 5;

// The rounds' functions, as truth tables.
const CHOICE: i32 = 0xca;
const PARITY: i32 = 0x96;
const MAJORITY: i32 = 0xe8;

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
}

/// Does nothing, and says so, unless these streams and this CPU suit each other.
#[expect(unsafe_code, reason = "uses instructions that not every CPU has")]
pub(super) fn try_compress(streams: &mut [Stream<'_>]) -> bool {
    if !(WORTHWHILE..=WIDTH).contains(&streams.len()) || !is_available() {
        return false;
    }
    let mut words = [[0; WIDTH]; 5];
    for (place, (state, _)) in streams.iter().enumerate() {
        let State::Sha1(state) = state else {
            return false;
        };
        std::iter::zip(&mut words, state).for_each(|(all, word)| all[place] = *word);
    }
    // A spare place repeats the first stream's blocks, and its result is dropped.
    let blocks = from_fn(|place| streams.get(place).unwrap_or(&streams[0]).1);
    // SAFETY: the CPU has both features. The arrays have the same size, and any bits are valid in each.
    let words = unsafe {
        let state = transmute::<[[u32; WIDTH]; 5], [__m512i; 5]>(words);
        transmute::<[__m512i; 5], [[u32; WIDTH]; 5]>(compress(state, blocks))
    };
    for (place, (state, _)) in streams.iter_mut().enumerate() {
        **state = State::Sha1(words.map(|all| all[place]));
    }
    true
}

#[target_feature(enable = "avx512f,avx512bw")]
fn compress(mut state: [__m512i; 5], blocks: [&[Block]; WIDTH]) -> [__m512i; 5] {
    for number in 0..blocks[0].len() {
        // The names are those of FIPS 180-4. The schedule `w` keeps only its last sixteen words.
        let mut w = words_of(&blocks, number);
        let [mut a, mut b, mut c, mut d, mut e] = state;
        // Spelled out, so that `w` stays in registers.
        macro_rules! rounds {
            ($f:ident, $k:literal, $($t:literal)*) => {$(
                if $t >= 16 {
                    let three = logic::<PARITY>(w[$t % 16], w[($t + 2) % 16], w[($t + 8) % 16]);
                    w[$t % 16] = rotate::<1>(xor(three, w[($t + 13) % 16]));
                }
                let known = add(add(e, w[$t % 16]), repeat(u32::cast_signed($k)));
                let next = add(known, add(logic::<$f>(b, c, d), rotate::<5>(a)));
                (a, b, c, d, e) = (next, a, rotate::<30>(b), c, d);
            )*};
        }
        rounds!(CHOICE, 0x5a827999, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
        rounds!(PARITY, 0x6ed9eba1, 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39);
        rounds!(MAJORITY, 0x8f1bbcdc, 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59);
        rounds!(PARITY, 0xca62c1d6, 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79);
        for (sum, word) in std::iter::zip(&mut state, [a, b, c, d, e]) {
            *sum = add(*sum, word);
        }
    }
    state
}

/// Turns one block of each stream into sixteen registers of one big-endian word from each.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
#[expect(unsafe_code, reason = "loads bytes into a register")]
fn words_of(blocks: &[&[Block]; WIDTH], number: usize) -> [__m512i; 16] {
    let swap_bytes = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    let mut rows = [swap_bytes; 16];
    for (row, blocks) in std::iter::zip(&mut rows, blocks) {
        // SAFETY: both types are 64 bytes, and any bits are valid in each.
        let bytes = unsafe { transmute::<Block, __m512i>(blocks[number]) };
        *row = _mm512_shuffle_epi8(bytes, swap_bytes);
    }
    // Interleaving the upper rows with the lower ones four times transposes the square.
    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = add(low, repeat(8));
    for _ in 0..4 {
        let old = rows;
        for row in 0..8 {
            rows[2 * row] = pick(old[row], low, old[row + 8]);
            rows[2 * row + 1] = pick(old[row], high, old[row + 8]);
        }
    }
    rows
}

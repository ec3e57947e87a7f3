//! Ruby's `Random`: the Mersenne Twister MT19937, with Ruby's seeding and Ruby's ways to draw.

use std::collections::HashMap;

const WORDS: usize = 624;

/// Up to this many samples, Ruby draws ranks among the remaining items and swaps nothing.
const FEW_SAMPLES: usize = 10;

#[derive(Clone)]
pub struct Random {
    state: Box<[u32; WORDS]>,
    /// The word that is renewed and handed out next.
    next: usize,
}

impl Random {
    /// `Random.new(seed)`, for the magnitude of the seed in words, the least significant first.
    pub fn new(seed: &[u32]) -> Self {
        let length = seed.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1);
        // Ruby takes a highest word of 1 for a marker of the seed's length, and drops it.
        let key = match &seed[..length] {
            [rest @ .., 1] if !rest.is_empty() => rest,
            whole => whole,
        };
        match key {
            [] => Self::from_word(0),
            [word] => Self::from_word(*word),
            _ => Self::from_key(key),
        }
    }

    pub fn from_integer(seed: i64) -> Self {
        let magnitude = seed.unsigned_abs();
        Self::new(&[magnitude as u32, (magnitude >> 32) as u32])
    }

    /// `Random.new(digest.hex)`: the seed's bytes, the most significant first.
    pub fn from_bytes(seed: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        Self::new(&seed.rchunks(4).map(word).collect::<Vec<_>>())
    }

    fn from_word(mut word: u32) -> Self {
        let mut state = Box::new([0; WORDS]);
        for (place, count) in state.iter_mut().zip(1..) {
            *place = word;
            word = (word ^ word >> 30).wrapping_mul(1_812_433_253).wrapping_add(count);
        }
        Self { state, next: 0 }
    }

    fn from_key(key: &[u32]) -> Self {
        let mut random = Self::from_word(19_650_218);
        let state = &mut random.state;
        let mut places = (1..WORDS).cycle();
        let mut stir = |factor: u32, addend: &dyn Fn(u32) -> u32| {
            let place = places.next().unwrap_or(1);
            let before = state[place - 1];
            let mixed = state[place] ^ (before ^ before >> 30).wrapping_mul(factor);
            state[place] = mixed.wrapping_add(addend(place as u32));
            if place == WORDS - 1 {
                state[0] = state[place];
            }
        };
        for (word, index) in key.iter().zip(0..).cycle().take(key.len().max(WORDS)) {
            stir(1_664_525, &|_| word.wrapping_add(index));
        }
        for _ in 1..WORDS {
            stir(1_566_083_941, &u32::wrapping_neg);
        }
        state[0] = 0x8000_0000;
        random
    }

    /// Renews one word at a time, as most generators here give only one or two numbers.
    fn word(&mut self) -> u32 {
        let (place, state) = (self.next, &mut self.state);
        self.next = (place + 1) % WORDS;
        let joined = state[place] & 0x8000_0000 | state[self.next] & 0x7fff_ffff;
        let twist = if joined & 1 == 1 { 0x9908_b0df } else { 0 };
        let mut word = state[(place + 397) % WORDS] ^ joined >> 1 ^ twist;
        state[place] = word;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// `rand(bound)`: a number from 0 to `bound - 1`. Ruby refuses a bound of 0, and this gives 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        let most = bound.saturating_sub(1);
        let Some(mask) = u64::MAX.checked_shr(most.leading_zeros()) else { return 0 };
        loop {
            let high = if mask >> 32 == 0 { 0 } else { u64::from(self.word()) << 32 & mask };
            if high > most {
                continue;
            }
            let drawn = high | u64::from(self.word()) & mask;
            if drawn <= most {
                return drawn;
            }
        }
    }

    fn index(&mut self, length: usize) -> usize {
        self.below(length as u64) as usize
    }

    /// `rand`: a float that is at least 0 and less than 1.
    pub fn float(&mut self) -> f64 {
        let (high, low) = (self.word() >> 5, self.word() >> 6);
        (f64::from(high) * 67_108_864.0 + f64::from(low)) / 9_007_199_254_740_992.0
    }

    /// `Array#shuffle(random:)`.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (0..items.len()).rev() {
            items.swap(last, self.index(last + 1));
        }
    }

    /// The indexes that `Array#sample(count, random:)` picks from `length` items. `sample` without
    /// a count picks as with a count of 1.
    pub fn sample(&mut self, length: usize, count: usize) -> Vec<usize> {
        let count = count.min(length);
        let mut picked = Vec::with_capacity(count);
        let mut sorted = Vec::new();
        // The items that a partial shuffle has moved, by their new places.
        let mut moved = HashMap::new();
        for done in 0..count {
            let rank = self.index(length - done);
            if count <= FEW_SAMPLES {
                let index = sorted.iter().fold(rank, |at, taken| at + usize::from(at >= *taken));
                sorted.insert(sorted.partition_point(|taken| *taken < index), index);
                picked.push(index);
            } else {
                let displaced = moved.get(&done).copied().unwrap_or(done);
                picked.push(moved.insert(done + rank, displaced).unwrap_or(done + rank));
            }
        }
        picked
    }
}

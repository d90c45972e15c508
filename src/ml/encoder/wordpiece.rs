//! BERT's uncased WordPiece, remembering each word's tokens.
//!
//! Logs repeat a small vocabulary, and a lookup is far cheaper than the tokenizer's pipeline.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::{Model, Tokenizer};

use crate::ml::Result;

/// One a line, in id order.
pub const TOKENS: &str = include_str!("../../../assets/encoder/vocabulary.txt");

/// Bounds a memo to a few megabytes; past this it starts again.
const MOST_REMEMBERED_WORDS: usize = 100_000;
const LONGEST_REMEMBERED_WORD: usize = 32;

/// A word of up to 15 bytes and its length, which compare without a call or a pointer.
type Spelling = [u64; 2];

/// Where each word's tokens are in `tokens`.
#[derive(Default)]
struct Memo {
    short: FxHashMap<Spelling, Range<u32>>,
    /// Outside the Latin alphabet, ordinary words are too long for a [`Spelling`].
    long: FxHashMap<Box<str>, Range<u32>>,
    tokens: Vec<u32>,
}

impl Memo {
    fn get(&self, word: &str, spelling: Option<Spelling>) -> Option<&[u32]> {
        let place = match spelling {
            Some(spelling) => self.short.get(&spelling)?,
            None => self.long.get(word)?,
        };
        Some(&self.tokens[place.start as usize..place.end as usize])
    }

    fn insert(&mut self, word: &str, spelling: Option<Spelling>, tokens: &[u32]) {
        if self.short.len() + self.long.len() >= MOST_REMEMBERED_WORDS {
            *self = Self::default();
        }
        let start = self.tokens.len() as u32;
        self.tokens.extend(tokens);
        let place = start..self.tokens.len() as u32;
        match spelling {
            Some(spelling) => self.short.insert(spelling, place),
            None => self.long.insert(word.into(), place),
        };
    }
}

pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// Each call borrows one, so threads do not wait for each other.
    idle_memos: Mutex<Vec<Memo>>,
}

impl Vocabulary {
    pub fn built_in() -> Result<Self> {
        let model = WordPiece::builder()
            .vocab(WordPiece::read_bytes(TOKENS.as_bytes())?)
            .build()?;
        let mut tokenizer = Tokenizer::new(model);
        tokenizer.with_normalizer(Some(BertNormalizer::default()))?;
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        Ok(Self {
            tokenizer,
            idle_memos: Mutex::default(),
        })
    }

    pub fn size(&self) -> usize {
        self.tokenizer.get_vocab_size(false)
    }

    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        let idle = || {
            self.idle_memos
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let mut memo = idle().pop().unwrap_or_default();
        let mut tokens = Vec::with_capacity(text.len() / 3);
        for word in words(text.as_bytes()) {
            let (spelling, word) = (spelling(text.as_bytes(), word.clone()), &text[word]);
            if let Some(known) = memo.get(word, spelling) {
                // Usually one token, which is not worth a call to copy.
                known.iter().for_each(|&token| tokens.push(token));
                continue;
            }
            let start = tokens.len();
            self.add_tokens(word, &mut tokens)?;
            if word.len() <= LONGEST_REMEMBERED_WORD {
                memo.insert(word, spelling, &tokens[start..]);
            }
        }
        idle().push(memo);
        Ok(tokens)
    }

    fn add_tokens(&self, word: &str, tokens: &mut Vec<u32>) -> Result<()> {
        if word.bytes().all(|byte| byte.is_ascii_graphic()) {
            // All that the slow normaliser would do to it.
            let pieces = (self.tokenizer.get_model()).tokenize(&word.to_ascii_lowercase())?;
            tokens.extend(pieces.iter().map(|piece| piece.id));
        } else {
            tokens.extend(self.tokenizer.encode_fast(word, false)?.get_ids());
        }
        Ok(())
    }
}

fn spelling(text: &[u8], word: Range<usize>) -> Option<Spelling> {
    let length = Some(word.len()).filter(|&length| length < 16)?;
    let bits = match text[word.start..].first_chunk() {
        Some(&bytes) => u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1),
        None => (text[word].iter().rev()).fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
    };
    Some([bits as u64, (bits >> 64) as u64 | (length as u64) << 56])
}

/// Splits only where BERT does too: at ASCII spaces, and around ASCII punctuation.
fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const fn is_space(byte: u8) -> bool {
        matches!(byte, b' ' | b'\n' | b'\t' | b'\r')
    }
    /// A lookup is one branch a byte, where the ranges of punctuation are several.
    static ENDS_WORD: [bool; 256] = {
        let (mut ends, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            ends[byte as usize] = is_space(byte) || byte.is_ascii_punctuation();
            byte += 1;
        }
        ends
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|&byte| !is_space(byte))?;
        let rest = &text[start..];
        let length = rest.iter().position(|&byte| ENDS_WORD[usize::from(byte)]);
        end = start + length.unwrap_or(rest.len()).max(1);
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::trace::testing::seeded;

    #[test]
    fn remembering_words_gives_the_tokenizers_own_tokens() {
        let vocabulary = Vocabulary::built_in().unwrap();
        let tokens = |text: &str| vocabulary.tokenize(text).unwrap();
        assert_eq!(tokens("Hello, wörld!"), [7592, 1010, 2088, 999]);
        let texts = "[a-dA-D0-2 .$_\n\t\x00\x0cé日—\u{a0}😀]{0,40}|([aB\x00]{13,18} ){4}";
        let agrees = TestRunner::new(seeded(300)).run(&texts, |text| {
            let stock = vocabulary.tokenizer.encode(text.as_str(), false).unwrap();
            prop_assert_eq!(tokens(&text), stock.get_ids());
            Ok(())
        });
        agrees.unwrap();
    }
}

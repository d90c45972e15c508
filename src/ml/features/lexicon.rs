//! The words of a run, with TF-IDF weights fitted to that run alone.

use rustc_hash::FxHashMap;

const USUAL_WORDS: usize = 800;

pub struct Lexicon {
    pub words: Vec<Word>,
    /// One a step, then one for the task.
    pub documents: Vec<Document>,
}

pub struct Word {
    pub length: usize,
    /// A number or an identifier: something with a digit in it, two characters or longer.
    pub is_value: bool,
    pub in_task: bool,
    /// The first and last step that use it.
    pub span: Option<(usize, usize)>,
    pub documents: usize,
}

#[derive(Default)]
pub struct Document {
    /// Distinct words, by ascending number.
    pub terms: Vec<Term>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub word: usize,
    pub count: usize,
    /// TF-IDF with smoothed idf; a document's weights have unit length.
    pub weight: f32,
}

impl Lexicon {
    /// `texts` are the steps and then the task.
    pub fn of(texts: &[&str]) -> Self {
        let lowered: Vec<_> = texts.iter().map(|text| text.to_ascii_lowercase()).collect();
        let mut numbers = FxHashMap::<&str, usize>::default();
        numbers.reserve(USUAL_WORDS);
        let (mut words, mut documents) = (Vec::<Word>::new(), Vec::new());
        let mut counts: Vec<usize> = Vec::new();
        for (position, text) in lowered.iter().enumerate() {
            let mut used = Vec::with_capacity(text.len() / 8);
            for spelling in split(text) {
                let word = *numbers.entry(spelling).or_insert_with(|| {
                    words.push(Word::new(spelling));
                    counts.push(0);
                    words.len() - 1
                });
                if counts[word] == 0 {
                    used.push(word);
                    words[word].note_use((position + 1 < texts.len()).then_some(position));
                }
                counts[word] += 1;
            }
            used.sort_unstable();
            let term = |word| Term {
                word,
                count: std::mem::take(&mut counts[word]),
                weight: 0.0,
            };
            documents.push(Document {
                terms: used.into_iter().map(term).collect(),
            });
        }
        let rarity = |word: &Word| ((1 + texts.len()) as f32 / (1 + word.documents) as f32).ln();
        let idf: Vec<_> = words.iter().map(|word| 1.0 + rarity(word)).collect();
        documents
            .iter_mut()
            .for_each(|document| document.weigh(&idf));
        Self { words, documents }
    }

    pub fn task(&self) -> usize {
        self.documents.len() - 1
    }

    pub fn words_of(&self, document: usize) -> impl Iterator<Item = &Word> {
        self.documents[document]
            .terms
            .iter()
            .map(|term| &self.words[term.word])
    }

    /// The terms that two documents share.
    pub fn common(&self, a: usize, b: usize) -> impl Iterator<Item = (Term, Term)> {
        let mut others = self.documents[b].terms.iter().peekable();
        self.documents[a].terms.iter().filter_map(move |term| {
            while others.next_if(|other| other.word < term.word).is_some() {}
            Some((*term, *others.next_if(|other| other.word == term.word)?))
        })
    }

    pub fn cosine(&self, a: usize, b: usize) -> f32 {
        self.common(a, b).map(|(a, b)| a.weight * b.weight).sum()
    }
}

impl Word {
    fn new(spelling: &str) -> Self {
        Self {
            length: spelling.chars().count(),
            is_value: spelling.len() > 1 && spelling.bytes().any(|byte| byte.is_ascii_digit()),
            in_task: false,
            span: None,
            documents: 0,
        }
    }

    /// `None` stands for the task.
    fn note_use(&mut self, step: Option<usize>) {
        self.documents += 1;
        match step {
            Some(step) => self.span = Some((self.span.map_or(step, |(first, _)| first), step)),
            None => self.in_task = true,
        }
    }

    pub fn is_new_at(&self, step: usize) -> bool {
        !self.in_task && self.span.is_some_and(|(first, _)| first == step)
    }

    pub fn is_used_from(&self, step: usize) -> bool {
        self.span.is_some_and(|(_, last)| last >= step)
    }
}

impl Document {
    fn weigh(&mut self, idf: &[f32]) {
        let raw = |term: &Term| term.count as f32 * idf[term.word];
        let length = self
            .terms
            .iter()
            .map(|term| raw(term).powi(2))
            .sum::<f32>()
            .sqrt();
        for term in &mut self.terms {
            term.weight = raw(term) / length;
        }
    }

    pub fn word_count(&self) -> usize {
        self.terms.iter().map(|term| term.count).sum()
    }
}

/// Runs of letters and digits. A point between digits stays, so that 3.14 is one word.
fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = &text[text.find(char::is_alphanumeric)?..];
        let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let ends_word = |&(at, c): &(usize, char)| {
            !(c.is_alphanumeric() || c == '.' && is_digit(at - 1) && is_digit(at + 1))
        };
        let end = text
            .char_indices()
            .find(ends_word)
            .map_or(text.len(), |(at, _)| at);
        let (word, rest) = text.split_at(end);
        text = rest;
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_stay_whole() {
        let words: Vec<_> = split("Paid $3.14. Größe: x_2.").collect();
        assert_eq!(words, ["Paid", "3.14", "Größe", "x", "2"]);
    }

    #[test]
    fn cosine_matches_smoothed_tf_idf_by_hand() {
        let lexicon = Lexicon::of(&["red red fox", "Red hen", ""]);
        let (red, rare) = (1.0 + (4.0_f32 / 3.0).ln(), 1.0 + 2.0_f32.ln());
        let expected = 2.0 * red * red / ((2.0 * red).hypot(rare) * red.hypot(rare));
        assert!((lexicon.cosine(0, 1) - expected).abs() < 1e-6);
        assert_eq!(lexicon.cosine(0, 2), 0.0);
    }
}

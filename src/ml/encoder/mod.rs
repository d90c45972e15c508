//! Turns texts into unit vectors, by either profile's encoder.

pub mod distil;
pub mod minilm;
mod table;
mod wordpiece;

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Result;
use super::device::{DeviceChoice, Processor};
use super::matrix::{Matrix, normalise};
use crate::verdict::Profile;
use minilm::hub::Places;
use minilm::{Arithmetic, CacheSettings, Minilm, Precision};
use table::TokenTable;
use wordpiece::Vocabulary;

pub const VOCABULARY_FILE: &str = "vocabulary.txt";
pub const TABLE_FILE: &str = "tokens.safetensors";

/// Texts that are read together for one vector. Usually there is one.
pub type Passage<'a> = Vec<&'a str>;

/// Hears how many texts are done and how many need encoding, and may stop the work.
pub type Watch<'a> = &'a (dyn Fn(usize, usize) -> ControlFlow<()> + Sync);
pub const UNWATCHED: Watch = &|_, _| ControlFlow::Continue(());

#[derive(Clone, Debug, Default)]
pub struct EncoderSettings {
    pub profile: Profile,
    pub device: DeviceChoice,
    pub precision: Precision,
    pub places: Places,
    pub cache: Option<CacheSettings>,
}

#[derive(Clone)]
pub struct Encoder {
    kind: Kind,
    /// The models that read this encoder's vectors run here too.
    pub processor: Arc<Processor>,
    /// Whether each edge gets a vector of its own.
    pub reads_edges: bool,
}

#[derive(Clone)]
enum Kind {
    /// A text's vector is the sum of its tokens' rows in a table distilled from MiniLM.
    Embedded(Arc<Vocabulary>, TokenTable<'static>),
    Minilm(Arc<Minilm>),
}

impl Encoder {
    pub fn open(settings: &EncoderSettings) -> Result<Self> {
        let vocabulary = Vocabulary::built_in()?.into();
        let kind = match settings.profile {
            Profile::Embedded => {
                let table = include_bytes!("../../../assets/encoder/tokens.safetensors");
                Kind::Embedded(vocabulary, TokenTable::parse(table)?)
            }
            Profile::Minilm => {
                let (folder, cache) = (settings.places.find()?, settings.cache.clone());
                Kind::Minilm(Minilm::open(&folder, vocabulary, settings.precision, cache)?.into())
            }
        };
        let device = match (settings.profile, settings.device) {
            // Thousands of runs are scored in the time that a GPU takes to start.
            (Profile::Embedded, DeviceChoice::Auto) => DeviceChoice::Cpu,
            (_, device) => device,
        };
        Ok(Self {
            kind,
            processor: Processor::open(device)?.into(),
            reads_edges: false,
        })
    }

    pub fn profile(&self) -> Profile {
        match self.kind {
            Kind::Embedded(..) => Profile::Embedded,
            Kind::Minilm(_) => Profile::Minilm,
        }
    }

    /// Identifies the encoder. Weights trained on one are meaningless on another.
    pub fn stamp(&self) -> &str {
        match &self.kind {
            Kind::Embedded(_, table) => &table.stamp,
            Kind::Minilm(minilm) => minilm.stamp(),
        }
    }

    pub fn arithmetic(&self) -> Arithmetic {
        match &self.kind {
            Kind::Embedded(..) => Arithmetic::F32,
            Kind::Minilm(minilm) => minilm.arithmetic(&self.processor),
        }
    }

    /// What has gone wrong without stopping the work.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        let of_cache = match &self.kind {
            Kind::Embedded(..) => None,
            Kind::Minilm(minilm) => minilm.warning(),
        };
        self.processor.warning().into_iter().chain(of_cache)
    }

    /// One row a passage.
    pub fn encode(&self, passages: &[Passage], watch: Watch) -> Result<Matrix> {
        match &self.kind {
            Kind::Minilm(minilm) => minilm.encode(passages, &self.processor, watch),
            Kind::Embedded(vocabulary, table) => {
                let mut vectors = Matrix::zeros(passages.len(), table.width);
                for (at, passage) in passages.iter().enumerate() {
                    let vector = vectors.row_mut(at);
                    for text in passage {
                        table.add_to(vector, &vocabulary.tokenize(text)?);
                    }
                    normalise(vector);
                }
                Ok(vectors)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ml::matrix::dot;

    #[test]
    fn related_texts_are_closer_than_unrelated_ones_with_no_word_in_common() {
        let texts = [
            "the airplane landed late",
            "a delayed flight",
            "tomato soup recipe",
            " ",
        ];
        let encoder = Encoder::open(&EncoderSettings::default()).unwrap();
        let vectors = encoder
            .encode(&texts.map(|text| vec![text]), UNWATCHED)
            .unwrap();
        let similarity = |other| dot(vectors.row(0), vectors.row(other));
        assert!((similarity(0) - 1.0).abs() < 1e-5);
        assert!(similarity(1) > similarity(2) + 0.3);
        assert_eq!(similarity(3), 0.0);
    }
}

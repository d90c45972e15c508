//! The `minilm` profile's text encoder: all-MiniLM-L6-v2, mean-pooled and scaled to unit length.

mod batch;
mod bert;
mod cache;
mod checkpoint;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
pub mod hub;
mod pipeline;
mod plain;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::Device;
use rustc_hash::{FxHashMap, FxHashSet};

use super::wordpiece::Vocabulary;
use super::{Passage, Watch};
use crate::ml::device::Processor;
use crate::ml::matrix::Matrix;
use crate::ml::{MlError, Result};
use crate::text::fingerprint;
pub use batch::framed;
pub use bert::Embed;
pub use cache::CacheSettings;
use cache::{Cache, Key};
use checkpoint::{CONFIG_FILE, Checkpoint};
pub use engine::{Arithmetic, Precision};
use pipeline::Pipeline;

/// As in sentence-transformers' configuration of this model.
const MOST_TOKENS: usize = 256;
/// Raise it when the same text gets another vector, so that the cache's are not used.
const REVISION: u32 = 2;

pub struct Minilm {
    checkpoint: Checkpoint,
    stamp: String,
    vocabulary: Arc<Vocabulary>,
    precision: Precision,
    cache: Option<Cache>,
    /// For the CPU and for the GPU. Each is built when a text first misses the cache.
    engines: [Mutex<Option<Arc<dyn Embed>>>; 2],
}

impl Minilm {
    pub fn open(
        folder: &Path,
        vocabulary: Arc<Vocabulary>,
        precision: Precision,
        cache: Option<CacheSettings>,
    ) -> Result<Self> {
        let checkpoint = read(folder, &vocabulary)?;
        Ok(Self {
            stamp: checkpoint.stamp()?,
            checkpoint,
            vocabulary,
            precision,
            cache: cache.map(Cache::new),
            engines: Default::default(),
        })
    }

    pub fn stamp(&self) -> &str {
        &self.stamp
    }

    pub fn arithmetic(&self, processor: &Processor) -> Arithmetic {
        self.precision.on(processor.gpu())
    }

    pub fn warning(&self) -> Option<&String> {
        self.cache.as_ref()?.warning()
    }

    pub fn encode(
        &self,
        passages: &[Passage],
        processor: &Processor,
        watch: Watch,
    ) -> Result<Matrix> {
        let vectors = processor.run(|gpu| self.encode_on(gpu, passages, watch))?;
        vectors.ok_or(MlError::Cancelled)
    }

    /// `None` if `watch` stopped it. What was finished by then is cached.
    fn encode_on(
        &self,
        gpu: Option<&Device>,
        passages: &[Passage],
        watch: Watch,
    ) -> candle_core::Result<Option<Matrix>> {
        let arithmetic = self.precision.on(gpu);
        let recipe = format!(
            "{} {} {MOST_TOKENS} {REVISION}",
            self.stamp,
            arithmetic.name()
        );
        let key = |parts: &Passage| Key(fingerprint([&recipe[..]].iter().chain(parts)));
        let keys: Vec<_> = passages.iter().map(key).collect();
        let cached = self
            .cache
            .iter()
            .flat_map(|cache| cache.get(keys.iter().copied()));
        let mut vectors: FxHashMap<_, _> = cached.collect();
        let mut met: FxHashSet<_> = vectors.keys().copied().collect();
        let mut missing: Vec<_> = keys.iter().copied().zip(passages).collect();
        missing.retain(|&(key, _)| met.insert(key));
        if !missing.is_empty() {
            let pipeline = Pipeline {
                engine: &*self.engine(gpu, arithmetic)?,
                is_on_gpu: gpu.is_some(),
                vocabulary: &self.vocabulary,
                watch,
            };
            let fresh = pipeline.run(&missing)?;
            self.cache.iter().for_each(|cache| cache.put(&fresh));
            vectors.extend(fresh);
        }
        let rows: Option<Vec<_>> = keys
            .iter()
            .map(|key| Some(&vectors.get(key)?[..]))
            .collect();
        Ok(rows.map(|rows| Matrix::of_rows(self.checkpoint.config.hidden_size, rows.concat())))
    }

    fn engine(
        &self,
        gpu: Option<&Device>,
        arithmetic: Arithmetic,
    ) -> candle_core::Result<Arc<dyn Embed>> {
        let slot = &self.engines[usize::from(gpu.is_some())];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let engine = match slot.take() {
            Some(engine) => engine,
            None => engine::build(&self.checkpoint, gpu, arithmetic)?.into(),
        };
        Ok(slot.insert(engine).clone())
    }
}

/// The encoder in `folder` as a function of token ids, in f32 on the CPU.
pub fn exact(folder: &Path, vocabulary: &Vocabulary) -> Result<Box<dyn Embed>> {
    let plain = plain::Plain(Device::Cpu);
    Ok(Box::new(bert::Bert::new(
        plain,
        &read(folder, vocabulary)?,
    )?))
}

fn read(folder: &Path, vocabulary: &Vocabulary) -> Result<Checkpoint> {
    let checkpoint = Checkpoint::read(folder)?;
    let config = checkpoint.config;
    if config.vocab_size != vocabulary.size() || config.max_position_embeddings < MOST_TOKENS {
        let problem =
            format!("it must have BERT's uncased vocabulary and read {MOST_TOKENS} tokens");
        return Err(MlError::file(folder.join(CONFIG_FILE), problem));
    }
    Ok(checkpoint)
}

//! From texts to vectors on every core. Each thread tokenises a batch and then runs it, so with
//! a GPU the others are tokenising while one computes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use candle_core::{Error, Result, bail};
use rayon::ThreadPoolBuilder;

use super::MOST_TOKENS;
use super::batch::framed;
use super::bert::Embed;
use super::cache::Key;
use crate::ml::device::halving;
use crate::ml::encoder::wordpiece::Vocabulary;
use crate::ml::encoder::{Passage, Watch};
use crate::ml::matrix::normalise;

/// A batch takes texts until it has this many tokens. A CPU's must stay in its caches, and a
/// GPU's must be worth launching.
const CPU_BATCH_TOKENS: usize = 192;
const GPU_BATCH_TOKENS: usize = 24_000;

pub struct Pipeline<'a> {
    pub engine: &'a dyn Embed,
    pub is_on_gpu: bool,
    pub vocabulary: &'a Vocabulary,
    pub watch: Watch<'a>,
}

struct Work<'a> {
    passages: &'a [(Key, &'a Passage<'a>)],
    taken: AtomicUsize,
    done: AtomicUsize,
    gpu_turn: Mutex<()>,
}

impl Work<'_> {
    fn abandon(&self) {
        self.taken.store(self.passages.len(), Relaxed);
    }
}

impl Pipeline<'_> {
    /// In no order, and without those that `watch` stopped it before.
    pub fn run(&self, passages: &[(Key, &Passage)]) -> Result<Vec<(Key, Vec<f32>)>> {
        let work = Work {
            passages,
            taken: 0.into(),
            done: 0.into(),
            gpu_turn: Mutex::default(),
        };
        // Whole batches go in parallel. A pool of one keeps rten from splitting each product too.
        let lane = || {
            let alone = ThreadPoolBuilder::new().num_threads(1).build();
            let vectors = alone.map_err(Error::msg)?.install(|| self.serve(&work));
            vectors.inspect_err(|_| work.abandon())
        };
        // Not rayon's own threads: a caller may hold a lock that their other jobs wait for.
        thread::scope(|scope| {
            let lanes = (0..rayon::current_num_threads().min(passages.len()))
                .map(|_| thread::Builder::new().spawn_scoped(scope, lane));
            let mut vectors = Vec::new();
            for lane in lanes.collect::<Vec<_>>() {
                vectors.extend(lane?.join().unwrap_or_else(|e| panic::resume_unwind(e))?);
            }
            Ok(vectors)
        })
    }

    fn serve(&self, work: &Work) -> Result<Vec<(Key, Vec<f32>)>> {
        let mut finished = Vec::new();
        loop {
            if (self.watch)(work.done.load(Relaxed), work.passages.len()).is_break() {
                work.abandon();
            }
            let (keys, sequences): (Vec<_>, Vec<_>) = self.next_batch(work)?.into_iter().unzip();
            if keys.is_empty() {
                return Ok(finished);
            }
            let take_turn = || work.gpu_turn.lock().unwrap_or_else(PoisonError::into_inner);
            let turn = self.is_on_gpu.then(take_turn);
            let mut vectors = halving(&sequences, &|sequences| self.engine.embed(sequences))?;
            drop(turn);
            if !vectors.iter().flatten().all(|value| value.is_finite()) {
                bail!("the encoder gave values that are not numbers");
            }
            vectors.iter_mut().for_each(|vector| normalise(vector));
            work.done.fetch_add(keys.len(), Relaxed);
            finished.extend(keys.into_iter().zip(vectors));
        }
    }

    /// Ordered by length, so that equally long sequences can share an operation.
    fn next_batch(&self, work: &Work) -> Result<Vec<(Key, Vec<u32>)>> {
        let budget = if self.is_on_gpu {
            GPU_BATCH_TOKENS
        } else {
            CPU_BATCH_TOKENS
        };
        let (mut batch, mut tokens) = (Vec::new(), 0);
        while tokens < budget
            && let Some(&(key, passage)) = work.passages.get(work.taken.fetch_add(1, Relaxed))
        {
            let tokenize = |text: &&str| self.vocabulary.tokenize(text).map_err(Error::msg);
            let parts = passage.iter().map(tokenize).collect::<Result<Vec<_>>>()?;
            let sequence = framed(&parts, MOST_TOKENS);
            tokens += sequence.len();
            batch.push((key, sequence));
        }
        batch.sort_by_key(|(_, sequence)| sequence.len());
        Ok(batch)
    }
}

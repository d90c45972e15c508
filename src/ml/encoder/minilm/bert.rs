//! BERT's forward pass, written once over whichever [`Kernels`] suit the processor.

use candle_core::{Result, Tensor};

use super::batch::Batch;
use super::checkpoint::Checkpoint;

/// The operations that BERT is made of, coarse enough for a backend to fuse each.
pub trait Kernels: Sized {
    /// A matrix of activations with a row a token, or a small parameter.
    type Rows;
    /// A projection's matrix, laid out for multiplying.
    type Weight;

    fn rows(&self, matrix: &Tensor) -> Result<Self::Rows>;

    /// `matrix` is outputs by inputs.
    fn weight(&self, matrix: &Tensor) -> Result<Self::Weight>;

    fn look_up(&self, table: &Self::Rows, ids: &[u32]) -> Result<Self::Rows>;

    fn project(
        &self,
        rows: &Self::Rows,
        dense: &Dense<Self>,
        then: Then<Self>,
        batch: &Batch,
    ) -> Result<Self::Rows>;

    /// The layer norm of `rows + bias + residual`.
    fn add_and_norm(
        &self,
        rows: Self::Rows,
        bias: &Self::Rows,
        residual: &Self::Rows,
        norm: &Norm<Self>,
    ) -> Result<Self::Rows>;

    /// Self-attention within each sequence. A row holds its query, key and value side by side.
    fn attend(&self, rows: &Self::Rows, heads: usize, batch: &Batch) -> Result<Self::Rows>;

    /// The sum of each sequence's rows.
    fn pool(&self, rows: &Self::Rows, batch: &Batch) -> Result<Vec<Vec<f32>>>;
}

pub struct Dense<K: Kernels> {
    pub weight: K::Weight,
    pub bias: K::Rows,
}

pub struct Norm<K: Kernels> {
    pub scale: K::Rows,
    pub shift: K::Rows,
    pub epsilon: f32,
}

/// What follows a projection and its bias.
pub enum Then<'a, K: Kernels> {
    Nothing,
    /// The exact form, with erf.
    Gelu,
    AddAndNorm(&'a K::Rows, &'a Norm<K>),
}

pub struct Bert<K: Kernels> {
    kernels: K,
    heads: usize,
    words: K::Rows,
    positions: K::Rows,
    segment: K::Rows,
    norm: Norm<K>,
    layers: Vec<Layer<K>>,
}

struct Layer<K: Kernels> {
    query_key_value: Dense<K>,
    mix: Dense<K>,
    attention_norm: Norm<K>,
    widen: Dense<K>,
    narrow: Dense<K>,
    output_norm: Norm<K>,
}

impl<K: Kernels> Bert<K> {
    pub fn new(kernels: K, checkpoint: &Checkpoint) -> Result<Self> {
        let config = checkpoint.config;
        let (hidden, wide) = (config.hidden_size, config.intermediate_size);
        let row = |name: String, width| checkpoint.tensor(&name, width)?.unsqueeze(0);
        let table = |name, height| {
            checkpoint.tensor(
                &format!("embeddings.{name}_embeddings.weight"),
                (height, hidden),
            )
        };
        let norm = |name: String| -> Result<_> {
            Ok(Norm {
                scale: kernels.rows(&row(format!("{name}.LayerNorm.weight"), hidden)?)?,
                shift: kernels.rows(&row(format!("{name}.LayerNorm.bias"), hidden)?)?,
                epsilon: config.layer_norm_eps,
            })
        };
        let layer = |index| {
            let layer = format!("encoder.layer.{index}");
            let dense = |names: &[&str], inputs, outputs| -> Result<_> {
                let (mut weights, mut biases) = (Vec::new(), Vec::new());
                for name in names {
                    weights.push(
                        checkpoint.tensor(&format!("{layer}.{name}.weight"), (outputs, inputs))?,
                    );
                    biases.push(row(format!("{layer}.{name}.bias"), outputs)?);
                }
                Ok(Dense {
                    weight: kernels.weight(&Tensor::cat(&weights, 0)?)?,
                    bias: kernels.rows(&Tensor::cat(&biases, 1)?)?,
                })
            };
            let attention = [
                "attention.self.query",
                "attention.self.key",
                "attention.self.value",
            ];
            Ok(Layer {
                query_key_value: dense(&attention, hidden, hidden)?,
                mix: dense(&["attention.output.dense"], hidden, hidden)?,
                attention_norm: norm(format!("{layer}.attention.output"))?,
                widen: dense(&["intermediate.dense"], hidden, wide)?,
                narrow: dense(&["output.dense"], wide, hidden)?,
                output_norm: norm(format!("{layer}.output"))?,
            })
        };
        Ok(Self {
            heads: config.num_attention_heads,
            words: kernels.rows(&table("word", config.vocab_size)?)?,
            positions: kernels.rows(&table("position", config.max_position_embeddings)?)?,
            segment: kernels
                .rows(&table("token_type", config.type_vocab_size)?.narrow(0, 0, 1)?)?,
            norm: norm("embeddings".into())?,
            layers: (0..config.num_hidden_layers)
                .map(layer)
                .collect::<Result<_>>()?,
            kernels,
        })
    }
}

/// A [`Bert`], whatever its kernels.
pub trait Embed: Send + Sync {
    /// For each sequence, the sum of its tokens' last hidden states.
    fn embed(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>>;
}

impl<K: Kernels> Embed for Bert<K>
where
    Self: Send + Sync,
{
    fn embed(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let (kernels, batch) = (&self.kernels, Batch::of(sequences));
        let words = kernels.look_up(&self.words, &batch.tokens)?;
        let positions = kernels.look_up(&self.positions, &batch.positions)?;
        let mut rows = kernels.add_and_norm(words, &self.segment, &positions, &self.norm)?;
        let project = |rows: &_, dense, then: Then<K>| kernels.project(rows, dense, then, &batch);
        for layer in &self.layers {
            let projected = project(&rows, &layer.query_key_value, Then::Nothing)?;
            let attended = kernels.attend(&projected, self.heads, &batch)?;
            let then = Then::AddAndNorm(&rows, &layer.attention_norm);
            rows = project(&attended, &layer.mix, then)?;
            let wide = project(&rows, &layer.widen, Then::Gelu)?;
            let then = Then::AddAndNorm(&rows, &layer.output_norm);
            rows = project(&wide, &layer.narrow, then)?;
        }
        kernels.pool(&rows, &batch)
    }
}

//! The stored token table: a row of signed bytes and a scale for each token.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::TABLE_FILE;
use crate::ml::matrix::Matrix;
use crate::ml::simd::vectorised;
use crate::ml::{MlError, Result};
use crate::text::fingerprint;

/// Reads straight from the file's bytes, so opening it costs nothing.
#[derive(Clone)]
pub struct TokenTable<'a> {
    pub width: usize,
    pub stamp: String,
    rows: &'a [u8],
    scales: &'a [[u8; 4]],
}

impl<'a> TokenTable<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let parse = || {
            let (_, header) = SafeTensors::read_metadata(file)?;
            let stamp = header
                .metadata()
                .as_ref()
                .and_then(|entries| entries.get("stamp"));
            let tensors = SafeTensors::deserialize(file)?;
            let rows = tensors.tensor("rows")?;
            Ok(Self {
                width: rows.shape().last().copied().unwrap_or_default(),
                stamp: stamp.cloned().unwrap_or_default(),
                rows: rows.data(),
                scales: tensors.tensor("scales")?.data().as_chunks().0,
            })
        };
        parse().map_err(damaged)
    }

    pub fn add_to(&self, sum: &mut [f32], tokens: &[u32]) {
        vectorised(
            #[inline(always)]
            || {
                for token in tokens.iter().map(|&token| token as usize) {
                    let row = self.rows.get(token * self.width..(token + 1) * self.width);
                    let (Some(row), Some(&scale)) = (row, self.scales.get(token)) else {
                        continue;
                    };
                    let scale = f32::from_le_bytes(scale);
                    for (sum, byte) in sum.iter_mut().zip(row) {
                        *sum += scale * f32::from(byte.cast_signed());
                    }
                }
            },
        );
    }
}

/// The file for one vector a token.
pub fn quantise(vectors: &Matrix) -> Result<Vec<u8>> {
    let (rows, scales) = vectors.quantised();
    let rows: Vec<_> = rows.into_iter().map(i8::cast_unsigned).collect();
    let scales: Vec<_> = scales.into_iter().flat_map(f32::to_le_bytes).collect();
    let stamp = format!("{:016x}", fingerprint([&rows, &scales]));
    let serialise = || {
        let tensors = [
            (
                "rows",
                TensorView::new(Dtype::I8, vec![vectors.height(), vectors.width()], &rows)?,
            ),
            (
                "scales",
                TensorView::new(Dtype::F32, vec![vectors.height()], &scales)?,
            ),
        ];
        safetensors::serialize(tensors, Some(HashMap::from([("stamp".into(), stamp)])))
    };
    serialise().map_err(damaged)
}

fn damaged(error: SafeTensorError) -> MlError {
    MlError::file(TABLE_FILE, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_survive_quantisation_to_half_a_step() {
        let mut vectors = Matrix::zeros(2, 3);
        vectors.row_mut(1).copy_from_slice(&[1.27, -0.5, 0.013]);
        let file = quantise(&vectors).unwrap();
        let table = TokenTable::parse(&file).unwrap();
        let mut sum = [0.0; 3];
        table.add_to(&mut sum, &[0, 1, 99, 1]);
        for (found, expected) in sum.into_iter().zip([2.54, -1.0, 0.02]) {
            assert!((found - expected).abs() < 1e-5);
        }
    }
}

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const INPUTS: usize = 3 * BLOCK;

/// Every row is both a token and a weight, so some products are as large as any can be.
fn awkward_rows() -> Vec<Vec<f32>> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut row = |kind: usize| {
        let (sign, every) = ([1.0, -1.0][kind % 2], kind / 8 + 1);
        let value = |at: usize| match kind / 2 % 4 {
            0 => f32::from(at.is_multiple_of(every)),
            1 => f32::from(at < every),
            2 => rng.random_range(-1.0..1.0_f32).powi(every as i32),
            _ => f32::from(every > 1) * rng.random_range(0.99..1.0),
        };
        (0..INPUTS).map(value).map(|value| sign * value).collect()
    };
    (0..2 * BLOCK).map(&mut row).collect()
}

#[test]
fn every_kernel_gives_the_exact_integers_for_the_largest_sums() {
    let rows = awkward_rows();
    let (mut weights, mut tokens) = (vec![0; rows.len() * INPUTS], vec![0; rows.len() * INPUTS]);
    for (at, row) in rows.iter().enumerate() {
        rounding::weights(row, &mut weights[at * INPUTS..]);
        rounding::activations(row, &mut tokens[at * INPUTS..]);
    }
    let mut kernels: Vec<Box<dyn Product>> = vec![Box::new(DotProducts::new(&weights, INPUTS))];
    #[cfg(target_arch = "x86_64")]
    kernels.extend(short_sums::products(&weights, INPUTS));
    let mut largest = 0;
    for tokens in tokens.chunks_exact(ROW_TILE * INPUTS) {
        let mut expected = Vec::new();
        for token in tokens.chunks(INPUTS) {
            let product = |(&a, &w)| (i32::from(a) - i32::from(rounding::ZERO)) * i32::from(w);
            let sum = |weights| token.iter().zip(weights).map(product).sum::<i32>();
            expected.extend(weights.chunks(INPUTS).map(sum));
        }
        for kernel in &kernels {
            let mut found = vec![1; expected.len()];
            kernel.multiply(tokens, &mut found).unwrap();
            assert_eq!(found, expected);
        }
        largest = expected.into_iter().fold(largest, i32::max);
    }
    assert!(largest > 6 * 30_000, "no half block came near the limit");
}

#[test]
fn a_small_product_is_right_to_a_rounding_step() {
    let weights = Bytes::new(&Matrix::of_rows(3, vec![1.0, 0.0, -2.0, 0.5, 0.5, 0.5]));
    let rows = Matrix::of_rows(3, vec![1.0, 2.0, 3.0, 0.0, 0.0, 0.0]);
    let found = weights.apply(&rows, &[], &[10.0, 20.0], |_, _| {}).unwrap();
    for (found, expected) in found.values().iter().zip([5.0, 23.0, 10.0, 20.0]) {
        assert!((found - expected).abs() < 0.05, "{found}");
    }
}

#[test]
fn a_second_pass_recovers_a_value_that_a_huge_one_rounded_away() {
    let weights = Bytes::new(&Matrix::of_rows(2, vec![0.0, 1.0]));
    let rows = Matrix::of_rows(2, vec![1000.0, 1.0, 1000.0, 1.0]);
    let found = weights.apply(&rows, &[1], &[0.0], |_, _| {}).unwrap();
    assert_eq!(found.row(0), [0.0]);
    assert!((found.row(1)[0] - 1.0).abs() < 0.01);
}

//! On a small BERT with seeded weights. `tests/it/minilm.rs` checks the real one.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use candle_core::{DType, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

use super::bert::Bert;
use super::cpu::Cpu;
use super::*;
use crate::ml::encoder::UNWATCHED;
use crate::ml::matrix::{cosine, dot};

fn small_bert(seed: u64, dtype: DType) -> TempDir {
    let (mut rng, mut tensors) = (ChaCha8Rng::seed_from_u64(seed), HashMap::new());
    let mut add = |name: String, shape: &[usize], centre: f32| {
        let size = shape.iter().product();
        let values = (0..size).map(|_| centre + rng.random_range(-0.3..0.3));
        let tensor = Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap();
        tensors.insert(name, tensor.to_dtype(dtype).unwrap());
    };
    let mut norms = vec!["embeddings".to_owned()];
    for (table, rows) in [("word", 30_522), ("position", 256), ("token_type", 2)] {
        add(
            format!("embeddings.{table}_embeddings.weight"),
            &[rows, 64],
            0.0,
        );
    }
    for layer in ["encoder.layer.0", "encoder.layer.1"] {
        norms.extend(["attention.output", "output"].map(|part| format!("{layer}.{part}")));
        for (name, outputs, inputs) in [
            ("attention.self.query", 64, 64),
            ("attention.self.key", 64, 64),
            ("attention.self.value", 64, 64),
            ("attention.output.dense", 64, 64),
            ("intermediate.dense", 104, 64),
            ("output.dense", 64, 104),
        ] {
            add(format!("{layer}.{name}.weight"), &[outputs, inputs], 0.0);
            add(format!("{layer}.{name}.bias"), &[outputs], 0.0);
        }
    }
    for norm in norms {
        add(format!("{norm}.LayerNorm.weight"), &[64], 1.0);
        add(format!("{norm}.LayerNorm.bias"), &[64], 0.0);
    }
    let folder = tempfile::tempdir().unwrap();
    candle_core::safetensors::save(&tensors, folder.path().join("model.safetensors")).unwrap();
    let config = r#"{"vocab_size": 30522, "hidden_size": 64, "intermediate_size": 104,
        "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 256,
        "type_vocab_size": 2, "layer_norm_eps": 1e-12}"#;
    std::fs::write(folder.path().join(CONFIG_FILE), config).unwrap();
    folder
}

fn open(bert: &TempDir, cache: Option<&TempDir>) -> Minilm {
    let cache = cache.map(|folder| CacheSettings {
        folder: folder.path().into(),
        most_bytes: 1 << 24,
    });
    let vocabulary = Vocabulary::built_in().unwrap().into();
    Minilm::open(bert.path(), vocabulary, Precision::F32, cache).unwrap()
}

/// The vectors, and how many texts had to be encoded for them.
fn encode(minilm: &Minilm, texts: &[String]) -> (Matrix, usize) {
    let encoded = AtomicUsize::new(0);
    let watch = |_, total| {
        encoded.store(total, Relaxed);
        ControlFlow::Continue(())
    };
    let passages: Vec<_> = texts.iter().map(|text| vec![&text[..]]).collect();
    let vectors = minilm.encode(&passages, &Processor::default(), &watch);
    (vectors.unwrap(), encoded.into_inner())
}

fn texts(count: usize) -> Vec<String> {
    (0..count)
        .map(|n| format!("step {n} of the run. ").repeat(n % 50 + 1))
        .collect()
}

#[test]
fn the_fast_kernels_agree_with_candles_at_every_awkward_length_and_in_any_batch() {
    let checkpoint = Checkpoint::read(small_bert(0, DType::F32).path()).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let sequences = [
        2, 3, 3, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130, 255, 256,
    ]
    .map(|length| {
        (0..length)
            .map(|_| rng.random_range(0..30_522))
            .collect::<Vec<_>>()
    });
    let plain = Bert::new(plain::Plain(Device::Cpu), &checkpoint).unwrap();
    let expected = plain.embed(&sequences).unwrap();
    assert!(
        cosine(&expected[1], &expected[2]) < 0.95,
        "the test is blunt"
    );
    for (is_int8, tolerance) in [(false, 1e-4), (true, 0.05)] {
        let fast = Bert::new(Cpu { is_int8 }, &checkpoint).unwrap();
        let together = fast.embed(&sequences).unwrap();
        for (at, (found, expected)) in together.iter().zip(&expected).enumerate() {
            let error: Vec<_> = found.iter().zip(expected).map(|(a, b)| a - b).collect();
            let error = (dot(&error, &error) / dot(expected, expected)).sqrt();
            assert!(error < tolerance, "sequence {at}: {error}");
            assert_eq!(&fast.embed(&sequences[at..=at]).unwrap()[0], found);
        }
    }
}

#[test]
fn a_long_text_is_known_by_its_ends_and_not_by_its_middle() {
    let long = |start, middle, end| format!("{start} {0} {middle} {0} {end}", "and ".repeat(200));
    let texts = [
        long("a", "b", "c"),
        long("a", "x", "c"),
        long("x", "b", "c"),
        long("a", "b", "x"),
    ];
    let (vectors, _) = encode(&open(&small_bert(0, DType::F32), None), &texts);
    let same: Vec<_> = vectors.rows().map(|row| row == vectors.row(0)).collect();
    assert_eq!(same, [true, true, false, false]);
}

#[test]
fn only_texts_that_are_new_to_this_encoder_are_encoded() {
    let (bert, cache) = (small_bert(0, DType::F32), tempfile::tempdir().unwrap());
    let twice = [texts(5), texts(5)].concat();
    let (first, encoded) = encode(&open(&bert, Some(&cache)), &twice);
    assert_eq!(encoded, 5);
    assert_eq!(encode(&open(&bert, Some(&cache)), &twice), (first, 0));
    assert_eq!(encode(&open(&bert, Some(&cache)), &texts(6)).1, 1);
    let other = small_bert(1, DType::F32);
    assert_eq!(encode(&open(&other, Some(&cache)), &texts(6)).1, 6);
}

#[test]
fn cancelling_stops_early_and_keeps_what_was_finished() {
    let (bert, cache) = (small_bert(0, DType::F32), tempfile::tempdir().unwrap());
    let (minilm, texts) = (open(&bert, Some(&cache)), texts(1000));
    let passages: Vec<_> = texts.iter().map(|text| vec![&text[..]]).collect();
    let stop = |done, _| {
        if done < 10 {
            UNWATCHED(0, 0)
        } else {
            ControlFlow::Break(())
        }
    };
    let stopped = minilm.encode(&passages, &Processor::default(), &stop);
    assert!(matches!(stopped, Err(MlError::Cancelled)));
    assert!((1..=990).contains(&encode(&minilm, &texts).1));
}

#[test]
fn a_half_size_copy_is_the_same_encoder() {
    let stamp = |seed, dtype| open(&small_bert(seed, dtype), None).stamp;
    assert_eq!(stamp(0, DType::F32), stamp(0, DType::F16));
    assert_ne!(stamp(0, DType::F32), stamp(1, DType::F32));
}

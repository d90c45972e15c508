//! A trained model as it is stored: a manifest, weights and a calibration.
//!
//! Both JSON files carry the stamp of their weights, and the manifest that of its encoder.
//! Files that do not belong together are refused.

mod heads;
mod manifest;

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::blame::Lesson;
use super::encoder::Encoder;
use super::fault::tune::{Entropy, tune};
use super::features::Features;
use super::weights::Weights;
use super::{MlError, Result};
use crate::calibrate::Calibration;
use crate::disk;
use crate::text::fingerprint;
use crate::verdict::Profile;
pub use heads::{Heads, Predictions};
pub use manifest::{Exposure, Manifest, Part, Seen, TrainingData};

const WEIGHTS_FILE: &str = "weights.safetensors";
const MANIFEST: JsonFile = JsonFile {
    name: "manifest.json",
    format: "tracedbg-model/1",
};
const CALIBRATION: JsonFile = JsonFile {
    name: "calibration.json",
    format: "tracedbg-calibration/1",
};

macro_rules! built_in {
    ($folder:literal) => {
        [
            &include_bytes!(concat!("../../../assets/", $folder, "/manifest.json"))[..],
            include_bytes!(concat!("../../../assets/", $folder, "/weights.safetensors")),
            include_bytes!(concat!("../../../assets/", $folder, "/calibration.json")),
        ]
    };
}

#[derive(Clone)]
pub struct Model {
    pub manifest: Manifest,
    /// Under `risk.`, `fault.`, `blame.` and `lesson.`.
    pub weights: Weights,
    pub calibration: Calibration,
}

impl Model {
    /// The model in `folder`, or else the built-in one.
    pub fn open(folder: Option<&Path>, encoder: &Encoder) -> Result<Self> {
        let Some(folder) = folder else {
            let [manifest, weights, calibration] = match encoder.profile() {
                Profile::Embedded => built_in!("model"),
                Profile::Minilm => built_in!("minilm"),
            };
            return Self::parse(
                Path::new("built-in"),
                manifest,
                weights,
                calibration,
                encoder,
            );
        };
        let read = |name| {
            disk::read_from_set(folder, name).map_err(|error| {
                let remedy = "--model takes a folder that tracedbg wrote with --out";
                MlError::file(folder.join(name), format!("{error}; {remedy}"))
            })
        };
        let (manifest, weights) = (read(MANIFEST.name)?, read(WEIGHTS_FILE)?);
        Self::parse(
            folder,
            &manifest,
            &weights,
            &read(CALIBRATION.name)?,
            encoder,
        )
    }

    /// The profile that the model in `folder` was trained for, if that can be read.
    pub fn profile_in(folder: &Path) -> Option<Profile> {
        let manifest = disk::read_from_set(folder, MANIFEST.name).ok()?;
        let manifest: serde_json::Value = serde_json::from_slice(&manifest).ok()?;
        let named = Profile::NAMED
            .into_iter()
            .find(|(name, _)| manifest["profile"] == *name);
        named.map(|(_, profile)| profile)
    }

    fn parse(
        folder: &Path,
        manifest: &[u8],
        weights: &[u8],
        calibration: &[u8],
        encoder: &Encoder,
    ) -> Result<Self> {
        let stamp = stamp(weights);
        let manifest: Manifest = MANIFEST.parse(folder, manifest, &stamp)?;
        if manifest.profile != encoder.profile().name() {
            let problem = format!("it was trained for --profile {}", manifest.profile);
            return Err(MlError::file(folder.join(MANIFEST.name), problem));
        }
        if manifest.encoder != encoder.stamp() {
            let problem = match encoder.profile() {
                Profile::Embedded => {
                    "it was trained on another text encoder than this tracedbg has"
                }
                Profile::Minilm => {
                    "it was trained on another text encoder than this one; `tracedbg models fetch` \
                     replaces a damaged MiniLM, and `tracedbg train` makes a model for your own"
                }
            };
            return Err(MlError::file(folder.join(MANIFEST.name), problem));
        }
        let calibration: Calibration = CALIBRATION.parse(folder, calibration, &stamp)?;
        if !calibration.is_sound() {
            let problem = "damaged: a label points outside its run";
            return Err(MlError::file(folder.join(CALIBRATION.name), problem));
        }
        let tensors = candle_core::safetensors::load_buffer(weights, &Device::Cpu)?;
        let widened = |(name, tensor): (String, Tensor)| Ok((name, tensor.to_dtype(DType::F32)?));
        let weights = Weights(tensors.into_iter().map(widened).collect::<Result<_>>()?);
        Ok(Self {
            manifest,
            weights,
            calibration,
        })
    }

    pub fn lesson(&self, system: &Option<String>) -> Option<Lesson> {
        let at = self
            .manifest
            .lessons
            .iter()
            .position(|lesson| lesson.system == *system)?;
        let corrections = self.weights.get(&format!("lesson.{at}")).ok()?.clone();
        Some(Lesson {
            record: self.manifest.lessons[at].clone(),
            corrections,
        })
    }

    /// Replaces any earlier lesson on the same system.
    pub fn add_lesson(
        &mut self,
        Lesson {
            record,
            corrections,
        }: Lesson,
    ) {
        let lessons = &mut self.manifest.lessons;
        let at = lessons
            .iter()
            .position(|lesson| lesson.system == record.system)
            .unwrap_or(lessons.len());
        lessons.splice(at..lessons.len().min(at + 1), [record]);
        self.weights.0.insert(format!("lesson.{at}"), corrections);
    }

    /// Test-time adaptation of AFANet to runs that need no labels.
    pub fn tune_fault(&mut self, runs: &[&Features], objectives: &[Entropy]) -> Result<()> {
        let tuned = tune(
            &self.manifest.fault.config,
            &self.weights.under("fault"),
            runs,
            objectives,
        )?;
        self.weights.insert_under("fault", &tuned);
        Ok(())
    }

    /// An interruption leaves either the model that was there or this one.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let failed =
            |error: &dyn std::error::Error| MlError::file(folder, format!("cannot save: {error}"));
        // The two networks' matrices are nearly all of the file, and lose nothing that shows in f16.
        let narrowed = self.weights.0.iter().map(|(name, tensor)| {
            let is_bulk = name.ends_with(".weight") && !name.starts_with("blame.");
            Ok((
                name,
                tensor.to_dtype(if is_bulk { DType::F16 } else { DType::F32 })?,
            ))
        });
        let weights = safetensors::serialize(narrowed.collect::<Result<Vec<_>>>()?, None)
            .map_err(|e| failed(&e))?;
        let stamp = stamp(&weights);
        let manifest = serde_json::to_vec_pretty(&MANIFEST.wrap(&self.manifest, &stamp));
        let calibration = serde_json::to_vec(&CALIBRATION.wrap(&self.calibration, &stamp));
        let files = [
            (MANIFEST.name, &manifest.map_err(|e| failed(&e))?[..]),
            (WEIGHTS_FILE, &weights),
            (CALIBRATION.name, &calibration.map_err(|e| failed(&e))?),
        ];
        disk::write_set(folder, &files).map_err(|e| failed(&e))
    }
}

fn stamp(weights: &[u8]) -> String {
    format!("{:016x}", fingerprint([weights]))
}

struct JsonFile {
    name: &'static str,
    format: &'static str,
}

#[derive(Serialize)]
struct Stamped<T> {
    format: String,
    weights: String,
    #[serde(flatten)]
    content: T,
}

impl JsonFile {
    fn wrap<T>(&self, content: T, stamp: &str) -> Stamped<T> {
        Stamped {
            format: self.format.into(),
            weights: stamp.into(),
            content,
        }
    }

    fn parse<T: DeserializeOwned>(&self, folder: &Path, json: &[u8], stamp: &str) -> Result<T> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            weights: String,
        }
        let refuse = |problem: String| MlError::file(folder.join(self.name), problem);
        let damaged = |error| refuse(format!("damaged: {error}"));
        let Header { format, weights } = serde_json::from_slice(json).map_err(damaged)?;
        if format != self.format {
            return Err(refuse(format!(
                "its format is `{format}`; this version reads {}",
                self.format
            )));
        }
        if weights != stamp {
            return Err(refuse(format!(
                "it does not belong to the {WEIGHTS_FILE} beside it; one of them was replaced or \
                 damaged, so train or calibrate again"
            )));
        }
        serde_json::from_slice(json).map_err(damaged)
    }
}

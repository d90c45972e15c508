//! Kernels for CUDA, in f16: cuBLAS for the projections, and `kernels.cu` for the rest.

use candle_core::cuda_backend::cudarc::driver::{LaunchConfig, PushKernelArg};
use candle_core::cuda_backend::cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use candle_core::cuda_backend::{CudaStorageSlice, WrapErr};
use candle_core::{DType, Device, Result, Storage, Tensor, bail};

use super::MOST_TOKENS;
use super::batch::Batch;
use super::bert::{Dense, Kernels, Norm, Then};
use super::checkpoint::Config;

const HEAD_WIDTH: usize = 32;
const WARP: usize = 32;
const BLOCK: usize = 256;

pub struct Cuda {
    device: Device,
    ptx: String,
}

impl Cuda {
    /// `None` for a BERT of another shape than the kernels are written for.
    pub fn new(device: &Device, config: &Config) -> Result<Option<Self>> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let is_aligned = width.is_multiple_of(2 * WARP) && wide.is_multiple_of(8);
        if width != config.num_attention_heads * HEAD_WIDTH || !is_aligned || width.max(wide) > 2048
        {
            return Ok(None);
        }
        let sizes = [
            ("WIDTH", width),
            ("HEAD_WIDTH", HEAD_WIDTH),
            ("LONGEST", MOST_TOKENS),
        ];
        let options = CompileOptions {
            // The oldest with these tensor instructions. The driver retargets it to the card.
            arch: Some("compute_75"),
            use_fast_math: Some(true),
            options: sizes.map(|(name, size)| format!("-D{name}={size}")).into(),
            ..CompileOptions::default()
        };
        Ok(Some(Self {
            device: device.clone(),
            ptx: compile_ptx_with_opts(include_str!("kernels.cu"), options)
                .w()?
                .to_src(),
        }))
    }

    /// Passes `tensors` and then `numbers`. The kernel writes to the first tensor.
    fn launch(
        &self,
        kernel: &str,
        (blocks, threads): ([usize; 2], usize),
        tensors: &[&Tensor],
        numbers: &[u32],
    ) -> Result<()> {
        let device = self.device.as_cuda_device()?;
        let function = device.get_or_load_custom_func(kernel, "bert", &self.ptx)?;
        let storages: Vec<_> = tensors.iter().map(|t| t.storage_and_layout()).collect();
        let mut launch = function.builder();
        for (storage, layout) in &storages {
            let (Storage::Cuda(storage), Some((0, _))) = (&**storage, layout.contiguous_offsets())
            else {
                bail!("{kernel} takes whole CUDA tensors");
            };
            match &storage.slice {
                CudaStorageSlice::F16(slice) => launch.arg(slice),
                CudaStorageSlice::F32(slice) => launch.arg(slice),
                CudaStorageSlice::U32(slice) => launch.arg(slice),
                _ => bail!("{kernel} takes no tensor of this type"),
            };
        }
        for number in numbers {
            launch.arg(number);
        }
        let config = LaunchConfig {
            grid_dim: (blocks[0] as u32, blocks[1] as u32, 1),
            block_dim: (threads as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: each caller below passes what its kernel declares. The tensors have the shapes
        // that `new` compiled in, as the checkpoint checks, and no sequence exceeds `MOST_TOKENS`.
        #[allow(unsafe_code)]
        unsafe { launch.launch(config) }.w().map(drop)
    }

    fn indices(&self, indices: &[u32]) -> Result<Tensor> {
        Tensor::new(indices, &self.device)
    }
}

impl Kernels for Cuda {
    type Rows = Tensor;
    type Weight = Tensor;

    fn rows(&self, matrix: &Tensor) -> Result<Tensor> {
        matrix.to_dtype(DType::F16)?.to_device(&self.device)
    }

    fn weight(&self, matrix: &Tensor) -> Result<Tensor> {
        self.rows(matrix)?.t()
    }

    fn look_up(&self, table: &Tensor, ids: &[u32]) -> Result<Tensor> {
        table.index_select(&self.indices(ids)?, 0)
    }

    fn project(
        &self,
        rows: &Tensor,
        dense: &Dense<Self>,
        then: Then<Self>,
        _: &Batch,
    ) -> Result<Tensor> {
        let product = rows.matmul(&dense.weight)?;
        if let Then::AddAndNorm(residual, norm) = then {
            return self.add_and_norm(product, &dense.bias, residual, norm);
        }
        let (height, width) = product.dims2()?;
        let then_gelu = matches!(then, Then::Gelu).into();
        self.launch(
            "add_bias",
            ([height, 1], width / 8),
            &[&product, &dense.bias],
            &[then_gelu],
        )?;
        Ok(product)
    }

    fn add_and_norm(
        &self,
        rows: Tensor,
        bias: &Tensor,
        residual: &Tensor,
        norm: &Norm<Self>,
    ) -> Result<Tensor> {
        let height = rows.dim(0)?;
        self.launch(
            "add_and_norm",
            ([height.div_ceil(BLOCK / WARP), 1], BLOCK),
            &[&rows, bias, residual, &norm.scale, &norm.shift],
            &[height as u32, norm.epsilon.to_bits()],
        )?;
        Ok(rows)
    }

    fn attend(&self, rows: &Tensor, heads: usize, batch: &Batch) -> Result<Tensor> {
        let output = Tensor::zeros((rows.dim(0)?, heads * HEAD_WIDTH), DType::F16, &self.device)?;
        let tensors = [&output, rows, &self.indices(&batch.bounds)?];
        self.launch(
            "attend",
            ([batch.spans().len(), heads], BLOCK),
            &tensors,
            &[],
        )?;
        Ok(output)
    }

    fn pool(&self, rows: &Tensor, batch: &Batch) -> Result<Vec<Vec<f32>>> {
        let (sequences, width) = (batch.spans().len(), rows.dim(1)?);
        let sums = Tensor::zeros((sequences, width), DType::F32, &self.device)?;
        let tensors = [&sums, rows, &self.indices(&batch.bounds)?];
        self.launch("pool", ([sequences, 1], width / 2), &tensors, &[])?;
        sums.to_vec2()
    }
}

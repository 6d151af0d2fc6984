//! candle's `conv2d_f32`, launched as candle launches it: 1,024 threads in a block.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, DriverError, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;

const CHANNELS: usize = 32;
const WINDOW: usize = 3;

/// One image, convolved with as many filters as it has channels.
#[derive(Debug)]
pub struct Conv2d {
    function: CudaFunction,
    side: usize,
    info: CudaSlice<usize>,
    image: CudaSlice<f32>,
    filters: CudaSlice<f32>,
    result: CudaSlice<f32>,
}

/// Small whole numbers, whose sums are exact.
fn value(index: usize) -> f32 {
    (index % 7) as f32 - 3.0
}

impl Conv2d {
    /// For an image of `side` by `side` pixels.
    pub fn new(context: &Arc<CudaContext>, cubin: &[u8], side: usize) -> Self {
        let module = context.load_module(Ptx::from_binary(cubin.into())).expect("a loadable cubin");
        let stream = context.default_stream();
        let values =
            |count| stream.clone_htod(&Vec::from_iter((0..count).map(value))).expect("room");
        let strides = |side| [CHANNELS * side * side, side * side, side, 1];
        let shapes = [[1, CHANNELS, side, side], [CHANNELS, CHANNELS, WINDOW, WINDOW]];
        let info = [shapes[0], strides(side), shapes[1], strides(WINDOW)].concat();
        Self {
            function: module.load_function("conv2d_f32").expect("the kernel"),
            side,
            info: stream.clone_htod(&info).expect("room"),
            image: values(CHANNELS * side * side),
            filters: values(CHANNELS * CHANNELS * WINDOW * WINDOW),
            result: values(CHANNELS * (side - WINDOW + 1).pow(2)),
        }
    }

    /// Starts the kernel, with `threads` in each block.
    pub fn launch(&mut self, threads: u32) -> Result<(), DriverError> {
        let (count, out_side) = (self.result.len(), self.side - WINDOW + 1);
        let grid_dim = ((count as u32).div_ceil(threads), 1, 1);
        let config = LaunchConfig { grid_dim, block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
        let stream = self.result.stream().clone();
        let mut launch = stream.launch_builder(&self.function);
        // The last three are the stride, the padding and the dilation.
        let numbers = [count, out_side, out_side, 1, 0, 1];
        for number in &numbers {
            launch.arg(number);
        }
        launch.arg(&self.info).arg(&self.image).arg(&self.filters).arg(&mut self.result);
        // SAFETY: the kernel takes these arguments, and `info` has the shapes of the buffers.
        unsafe { launch.launch(config) }.map(drop)
    }

    /// Whether the last launch gave what the processor computes.
    pub fn is_right(&self) -> bool {
        let (side, out_side) = (self.side, self.side - WINDOW + 1);
        let expected = |index: usize| {
            let (filter, y, x) =
                (index / out_side.pow(2), index / out_side % out_side, index % out_side);
            let term = |tap: usize| {
                let (channel, dy, dx) = (tap / WINDOW.pow(2), tap / WINDOW % WINDOW, tap % WINDOW);
                value((channel * side + y + dy) * side + x + dx)
                    * value(filter * CHANNELS * WINDOW.pow(2) + tap)
            };
            (0..CHANNELS * WINDOW.pow(2)).map(term).sum::<f32>()
        };
        let found = self.result.stream().clone_dtoh(&self.result).expect("the kernel's result");
        found.into_iter().enumerate().all(|(index, found)| found == expected(index))
    }
}

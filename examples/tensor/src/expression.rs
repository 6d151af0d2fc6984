//! Element-wise arithmetic on tensors, recorded as C++ and not yet computed.

use std::ops::{Add, Mul};

#[derive(Clone)]
pub(crate) struct Expression(String);

impl Expression {
    /// The tensor at this place among the kernel's inputs.
    pub(crate) fn input(index: usize) -> Self {
        Self(format!("inputs[{index} * count + i]"))
    }

    pub(crate) fn relu(self) -> Self {
        Self(format!("relu<T>({})", self.0))
    }

    /// One kernel for the whole expression, as a template over the type of its elements.
    pub(crate) fn to_source(&self) -> String {
        format!(
            r#"#include "ops.cuh"
            template <class T> __global__ void fused(const T* inputs, T* out, uint32_t count) {{
                uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
                if (i < count) out[i] = {};
            }}"#,
            self.0
        )
    }
}

impl Add for Expression {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(format!("({} + {})", self.0, other.0))
    }
}

impl Mul for Expression {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(format!("({} * {})", self.0, other.0))
    }
}

//! A function that can't outlive its library.

use std::fmt;
use std::marker::PhantomData;

/// A C function, borrowed from the [`table!`](crate::table) that keeps its library loaded.
///
/// `F` is its pointer type. `call` takes the C function's own arguments, up to 24 of them. The
/// pointer itself is out of reach, so safe code can't keep it until the library is gone:
///
/// ```compile_fail,E0505
/// cuda_dyn::table! {
///     struct Maths;
///     fn cos(x: f64) -> f64;
/// }
///
/// fn too_late(maths: Maths) -> Option<f64> {
///     let cos = maths.cos()?;
///     drop(maths);
///     Some(unsafe { cos.call(0.0) })
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Function<'table, F> {
    pointer: F,
    table: PhantomData<&'table ()>,
}

impl<F> Function<'_, F> {
    /// # Safety
    ///
    /// The code stays loaded for the lifetime of the result.
    #[inline(always)]
    pub(super) unsafe fn new(pointer: F) -> Self {
        Self { pointer, table: PhantomData }
    }
}

impl<F> fmt::Debug for Function<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").finish_non_exhaustive()
    }
}

/// Defines `call` for the arguments in brackets, then again with each further argument added.
macro_rules! calls {
    ([$($argument:ident $Type:ident)*]) => {
        impl<Return, $($Type),*> Function<'_, unsafe extern "C" fn($($Type),*) -> Return> {
            /// Calls the function.
            ///
            /// # Safety
            ///
            /// The arguments meet the C function's requirements. Handles and pointers that it
            /// gives out are not used once the library is unloaded.
            #[inline(always)]
            #[allow(clippy::too_many_arguments)]
            pub unsafe fn call(self, $($argument: $Type),*) -> Return {
                // SAFETY: the borrow keeps the code loaded, the table's maker vouched for the
                // signature, and the caller vouches for the arguments.
                unsafe { (self.pointer)($($argument),*) }
            }
        }
    };
    ([$($done:tt)*] $argument:ident $Type:ident $($rest:tt)*) => {
        calls!([$($done)*]);
        calls!([$($done)* $argument $Type] $($rest)*);
    };
}

calls!([] a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P q Q r R s S t T u U v V w W x X);

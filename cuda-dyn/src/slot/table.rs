//! The macro that declares a table.

/// Declares a table of C functions, each looked up when it is first asked for.
///
/// Each function becomes a method of the same name that returns an `Option` of a
/// [`Function`](crate::Function). `None` means that the library lacks it. Both answers are
/// remembered. The table is `Send`, `Sync` and `Debug`, and also has:
///
/// - `unsafe fn new(Library) -> Self`
/// - `unsafe fn from_resolver(impl Resolver) -> Self`
/// - `fn library(&self) -> Option<&Library>`
/// - `fn resolver(&self) -> &dyn Resolver`, private to your crate
///
/// ```
/// use std::ffi::{CStr, c_int, c_void};
/// use std::ptr::NonNull;
///
/// cuda_dyn::table! {
///     /// A little of cuBLAS.
///     pub struct Blas;
///     fn cublasGetCudartVersion() -> usize;
///     fn cublasGetProperty(property: c_int, value: *mut c_int) -> c_int;
/// }
///
/// extern "C" fn fake_version() -> usize {
///     13000
/// }
/// let fakes = |name: &CStr| {
///     NonNull::new(fake_version as *mut c_void).filter(|_| name == c"cublasGetCudartVersion")
/// };
/// // SAFETY: the fake has the declared signature.
/// let blas = unsafe { Blas::from_resolver(fakes) };
/// // SAFETY: the function has no requirements.
/// assert_eq!(blas.cublasGetCudartVersion().map(|f| unsafe { f.call() }), Some(13000));
/// assert!(blas.cublasGetProperty().is_none());
/// ```
///
/// # Settings
///
/// These may follow the `struct` line, in this order.
///
/// | Setting | Effect |
/// |---|---|
/// | `lookup = function;` | Finds names with your `fn(&dyn Resolver, &CStr) -> Option<NonNull<c_void>>`, which can try aliases. |
/// | `shared = &ENTRY;` | Adds `fn shared() -> Result<&'static Self, Error>`, over [`Library::shared`](crate::Library::shared) of that entry. |
/// | `check = function;` | Your `fn(&Self) -> Result<(), String>` vets each new table and gives the reason to refuse one. Both constructors then return `Result<Self, Error>`. It can't be combined with `shared`. |
#[macro_export]
macro_rules! table {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $Table:ident;
        $(lookup = $lookup:expr;)?
        $(shared = $entry:expr;)?
        $(check = $check:expr;)?
        $(
            $(#[$function_attribute:meta])*
            fn $function:ident($($argument:tt: $Argument:ty),* $(,)?) $(-> $Return:ty)?;
        )+
    ) => {
        $(#[$attribute])*
        #[derive(Debug)]
        $visibility struct $Table($crate::Slots<{ [$(::core::stringify!($function)),+].len() }>);

        #[allow(dead_code)]
        impl $Table {
            $crate::__table_constructors!($visibility, [$($lookup)?] $($check)?);

            $(
                /// The process's own table, over the library that discovery picks. That library
                /// stays loaded until the process ends.
                ///
                /// # Errors
                ///
                /// When no usable library is found, or it does not load.
                $visibility fn shared() -> ::core::result::Result<&'static Self, $crate::Error> {
                    static SHARED: $crate::__OnceBox<$Table> = $crate::__OnceBox::new();
                    if let ::core::option::Option::Some(table) = SHARED.get() {
                        return ::core::result::Result::Ok(table);
                    }
                    let library = $crate::Library::shared($entry)?;
                    // SAFETY: discovery is trusted to pick the library that the entry describes.
                    let make = || ::std::boxed::Box::new(unsafe { Self::new(library.clone()) });
                    ::core::result::Result::Ok(SHARED.get_or_init(make))
                }
            )?

            /// The library that the functions come from. A resolver of your own may have none.
            $visibility fn library(&self) -> ::core::option::Option<&$crate::Library> {
                self.resolver().library()
            }

            pub(crate) fn resolver(&self) -> &dyn $crate::Resolver {
                self.0.resolver()
            }
        }

        #[allow(dead_code, missing_docs, non_camel_case_types, non_snake_case)]
        #[allow(clippy::enum_variant_names, clippy::type_complexity)]
        const _: () = {
            enum __Slot {
                $($function),+
            }

            impl $Table {
                $(
                    $(#[$function_attribute])*
                    #[inline]
                    $visibility fn $function(&self) -> ::core::option::Option<
                        $crate::Function<'_, unsafe extern "C" fn($($argument: $Argument),*) $(-> $Return)?>,
                    > {
                        let name = ::core::concat!(::core::stringify!($function), "\0");
                        // SAFETY: the return type above names a function pointer.
                        unsafe { self.0.get(__Slot::$function as usize, name) }
                    }
                )+
            }
        };
    };
}

/// The constructors of a [`table!`], without and with a check.
#[doc(hidden)]
#[macro_export]
macro_rules! __table_constructors {
    ($visibility:vis, $lookup:tt) => {
        $crate::__table_constructors!(@define $visibility, $lookup, Self, table => table,);
    };
    ($visibility:vis, $lookup:tt $check:expr) => {
        $crate::__table_constructors!(
            @define $visibility, $lookup, ::core::result::Result<Self, $crate::Error>,
            table => $check(&table).map_err(|reason| table.0.refusal(&reason)).map(|()| table),
            "", "# Errors", "", "When the functions are not the ones that this table is for."
        );
    };
    (
        @define $visibility:vis, [$($lookup:expr)?], $Output:ty, $table:ident => $output:expr,
        $($errors:literal),*
    ) => {
        /// A table that keeps `library` loaded, and looks functions up in it.
        $(#[doc = $errors])*
        ///
        /// # Safety
        ///
        /// `library` is some release of the library that this table is for.
        $visibility unsafe fn new(library: $crate::Library) -> $Output {
            // SAFETY: the caller vouches for the exports, which live as long as `library`.
            unsafe { Self::from_resolver(library) }
        }

        /// A table that asks `resolver` for its functions.
        $(#[doc = $errors])*
        ///
        /// # Safety
        ///
        /// Each address that `resolver` gives is a function with the signature and behaviour that
        /// belong to that name, and can be called until `resolver` is dropped.
        $visibility unsafe fn from_resolver(resolver: impl $crate::Resolver) -> $Output {
            let lookup = ::core::option::Option::None$(.or(::core::option::Option::Some($lookup as _)))?;
            let $table = Self($crate::Slots::new(::std::boxed::Box::new(resolver), lookup));
            $output
        }
    };
}

//! Traits that hold through a `Box` or an `Arc`.

/// Implements `$trait` for `Box` and `Arc`, with each method calling that of the value inside.
macro_rules! forward_to_pointee {
    ($trait:ident $methods:tt) => {
        forward_to_pointee!(Box<T>, $trait $methods);
        forward_to_pointee!(std::sync::Arc<T>, $trait $methods);
    };
    ($pointer:ty, $trait:ident {
        $(fn $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
    }) => {
        impl<T: $trait + ?Sized> $trait for $pointer {
            $(fn $method(&self, $($argument: $type),*) $(-> $result)? {
                (**self).$method($($argument),*)
            })*
        }
    };
}
pub(crate) use forward_to_pointee;

//! Trait methods that only pass a call on.

/// Defines each listed method as a call of the same method of `self.$inner()`.
macro_rules! forward {
    (to $inner:ident: $(fn $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $method(&self, $($argument: $type),*) $(-> $result)? {
            self.$inner().$method($($argument),*)
        })*
    };
    // Implements a whole trait for `Box` and for `Arc`.
    (pointers to $trait:ident: $($methods:tt)*) => {
        impl<T: $trait + ?Sized> $trait for Box<T> { forward!(to as_ref: $($methods)*); }
        impl<T: $trait + ?Sized> $trait for std::sync::Arc<T> { forward!(to as_ref: $($methods)*); }
    };
}
pub(crate) use forward;

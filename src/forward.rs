//! Trait methods that only pass a call on.

/// Defines each listed method as a call of the same method of `$inner`, an expression in `$own`.
macro_rules! forward {
    // Implements a whole trait for `Box` and for `Arc`.
    (pointers to $trait:ident: $($methods:tt)*) => {
        impl<T: $trait + ?Sized> $trait for Box<T> { forward!(|own| **own; $($methods)*); }
        impl<T: $trait + ?Sized> $trait for std::sync::Arc<T> { forward!(|own| **own; $($methods)*); }
    };
    (|$own:ident| $inner:expr; $(fn $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $method(&self, $($argument: $type),*) $(-> $result)? {
            let $own = self;
            $inner.$method($($argument),*)
        })*
    };
}
pub(crate) use forward;

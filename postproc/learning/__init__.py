"""The numerical engines that methods are trained with."""

"""The models that can be measured, behind one interface."""

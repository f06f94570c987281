"""Releases: trained models, frozen with their index definition and cut-off. All are kept.

definitions/<id>.npz            an index definition
releases/<id>/model.npz         the fitted methods and weights, and what else training learned
releases/<id>/errors.npz        out-of-fold errors, which later releases are compared with
releases/<id>/manifest.json     what it was trained on, and how well it scored
releases/index.json             every release and whether it is in use; written last
"""

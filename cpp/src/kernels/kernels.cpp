// Compiled once for each instruction set, with RANKFOLD_TABLE its name and RANKFOLD_LANES the
// floats in its widest vector.
#include "kernels/kernels.h"

#include "kernels/conjugate_gradient.h"
#include "kernels/descent.h"
#include "kernels/draws.h"
#include "kernels/features.h"
#include "kernels/normal.h"
#include "kernels/normal_equations.h"
#include "kernels/pairwise.h"
#include "kernels/panel.h"
#include "kernels/products.h"
#include "kernels/sgd.h"

namespace rankfold::kernels {

extern const Table RANKFOLD_TABLE{
    .lanes = RANKFOLD_LANES,
    .sgd = sgd,
    .descend = descend,
    .step_pairwise = step_pairwise,
    .solve_by_steps = solve_by_steps,
    .solve_exactly = solve_exactly,
    .draw_rows = draw_rows,
    .sweep_features = sweep_features,
    .fill_normals = fill_normals,
    .cut_normals = cut_normals,
    .expect_levels = expect_levels,
    .score = score,
    .score_panel = score_panel,
    .multiply_sparse = multiply_sparse,
    .multiply_dense = multiply_dense,
    .factorise = factorise,
    .add_terms = add_terms,
};

}  // namespace rankfold::kernels

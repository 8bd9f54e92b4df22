// Compiled once for each instruction set, with RANKFOLD_TABLE its name and RANKFOLD_LANES the
// floats in its widest vector.
#include "kernels/kernels.h"

#include "kernels/descent.h"
#include "kernels/products.h"
#include "kernels/sgd.h"

namespace rankfold::kernels {

extern const Table RANKFOLD_TABLE{RANKFOLD_LANES,  sgd,           descend, score,
                                  multiply_sparse, multiply_dense};

}  // namespace rankfold::kernels

// maths/special/fits_f32: the polynomials of the special functions, for float32.
//
// Written by tools/fit_special.py. Change that, not this.

// (x + 2) erfcx(x), at t = (x - 2) / (x + 2).
GK_FN R gk_fit_erfcx(R t) {
    R p = 8.857683e-05;
    p = fma(p, t, 7.3528725e-05);
    p = fma(p, t, -6.0943817e-04);
    p = fma(p, t, -8.6208e-04);
    p = fma(p, t, 3.0676941e-03);
    p = fma(p, t, 6.487466e-03);
    p = fma(p, t, -2.1506622e-02);
    p = fma(p, t, -3.6443498e-02);
    p = fma(p, t, 2.794719e-01);
    p = fma(p, t, -6.871606e-01);
    p = fma(p, t, 1.0215827e+00);
    return p;
}

// (atanh(v) - v) / v^3, at t = v^2 up to 1/4.
GK_FN R gk_fit_atanh(R t) {
    R p = 1.575178e-01;
    p = fma(p, t, 6.4934894e-02);
    p = fma(p, t, 1.1469875e-01);
    p = fma(p, t, 1.426398e-01);
    p = fma(p, t, 2.0000473e-01);
    p = fma(p, t, 3.333333e-01);
    return p;
}

// lgamma(1 + x) / x, at t = x - 1/2 for x from 0 to 1.
GK_FN R gk_fit_lgamma1p(R t) {
    R p = 3.190487e-03;
    p = fma(p, t, -5.2907863e-03);
    p = fma(p, t, 6.8948604e-03);
    p = fma(p, t, -1.189204e-02);
    p = fma(p, t, 2.1524303e-02);
    p = fma(p, t, -3.9730478e-02);
    p = fma(p, t, 7.856519e-02);
    p = fma(p, t, -1.7741485e-01);
    p = fma(p, t, 5.561089e-01);
    p = fma(p, t, -2.4156448e-01);
    return p;
}

// x times the error of Stirling's lgamma(x), at t = 1 / (x + 1) for x from 1.
GK_FN R gk_fit_stirling(R t) {
    R p = -3.911304e-02;
    p = fma(p, t, 3.2641172e-02);
    p = fma(p, t, -2.7307525e-02);
    p = fma(p, t, -2.5733619e-03);
    p = fma(p, t, -6.223514e-03);
    p = fma(p, t, -2.734615e-03);
    p = fma(p, t, -1.0454914e-06);
    p = fma(p, t, 8.3333336e-02);
    return p;
}

// (psi(x) - log((x + 1) / (root + 1))) x / (x - root), at t = (x - 2) / (x + 2).
GK_FN R gk_fit_psi(R t) {
    R p = 3.3754182e-05;
    p = fma(p, t, -1.00139274e-04);
    p = fma(p, t, 2.1158115e-04);
    p = fma(p, t, -6.205391e-04);
    p = fma(p, t, 1.8751228e-03);
    p = fma(p, t, -5.318204e-03);
    p = fma(p, t, 1.444335e-02);
    p = fma(p, t, -3.7312698e-02);
    p = fma(p, t, 9.176515e-02);
    p = fma(p, t, 8.3584726e-01);
    return p;
}

// i0(x), at t = (x / 16)^2 for x up to 12.
GK_FN R gk_fit_i0(R t) {
    R p = 2.7422395e+04;
    p = fma(p, t, -2.0685035e+04);
    p = fma(p, t, 9.288568e+04);
    p = fma(p, t, 5.4372105e+04);
    p = fma(p, t, 1.5275058e+05);
    p = fma(p, t, 1.6781717e+05);
    p = fma(p, t, 1.743839e+05);
    p = fma(p, t, 1.3235928e+05);
    p = fma(p, t, 7.458748e+04);
    p = fma(p, t, 2.9125549e+04);
    p = fma(p, t, 7.2818438e+03);
    p = fma(p, t, 1.02399854e+03);
    p = fma(p, t, 6.4000015e+01);
    p = fma(p, t, 1.0e+00);
    return p;
}

// i1(x) / x, likewise.
GK_FN R gk_fit_i1(R t) {
    R p = 2.789486e+03;
    p = fma(p, t, -1.9361626e+03);
    p = fma(p, t, 7.9490747e+03);
    p = fma(p, t, 4.3030625e+03);
    p = fma(p, t, 1.0694141e+04);
    p = fma(p, t, 1.0511739e+04);
    p = fma(p, t, 9.529198e+03);
    p = fma(p, t, 6.205879e+03);
    p = fma(p, t, 2.9133708e+03);
    p = fma(p, t, 9.101895e+02);
    p = fma(p, t, 1.7066751e+02);
    p = fma(p, t, 1.5999991e+01);
    p = fma(p, t, 5.0e-01);
    return p;
}

// i0e(x) sqrt(x), at t = 1 / x for x from 12.
GK_FN R gk_fit_i0e(R t) {
    R p = 7.355052e-02;
    p = fma(p, t, 2.6838554e-02);
    p = fma(p, t, 2.8125629e-02);
    p = fma(p, t, 4.986698e-02);
    p = fma(p, t, 3.989423e-01);
    return p;
}

// i1e(x) sqrt(x), likewise.
GK_FN R gk_fit_i1e(R t) {
    R p = -9.2196666e-02;
    p = fma(p, t, -3.805331e-02);
    p = fma(p, t, -4.6840787e-02);
    p = fma(p, t, -1.496024e-01);
    p = fma(p, t, 3.989423e-01);
    return p;
}

// j0(x), at t = x^2 / 16 - 1 for x up to 6.
GK_FN R gk_fit_j0(R t) {
    R p = 2.427691e-05;
    p = fma(p, t, -3.8844376e-04);
    p = fma(p, t, 4.3661953e-03);
    p = fma(p, t, -3.5220746e-02);
    p = fma(p, t, 1.874175e-01);
    p = fma(p, t, -5.735627e-01);
    p = fma(p, t, 7.282567e-01);
    p = fma(p, t, 1.3208672e-01);
    p = fma(p, t, -3.9714983e-01);
    return p;
}

// j1(x) / x, likewise.
GK_FN R gk_fit_j1(R t) {
    R p = 1.4212924e-06;
    p = fma(p, t, -2.5735724e-05);
    p = fma(p, t, 3.3739538e-04);
    p = fma(p, t, -3.2723823e-03);
    p = fma(p, t, 2.2014344e-02);
    p = fma(p, t, -9.370972e-02);
    p = fma(p, t, 2.1508576e-01);
    p = fma(p, t, -1.8206407e-01);
    p = fma(p, t, -1.6510833e-02);
    return p;
}

// Hankel's P0(x) / sqrt(pi), at t = 72 / x^2 - 1 for x from 6.
GK_FN R gk_fit_p0(R t) {
    R p = -5.5130283e-07;
    p = fma(p, t, 1.0216583e-05);
    p = fma(p, t, -5.287532e-04);
    p = fma(p, t, 5.636501e-01);
    return p;
}

// x Q0(x) / sqrt(pi), likewise.
GK_FN R gk_fit_q0(R t) {
    R p = 1.4648385e-06;
    p = fma(p, t, -1.9139921e-05);
    p = fma(p, t, 5.308103e-04);
    p = fma(p, t, -6.9972254e-02);
    return p;
}

// P1(x) / sqrt(pi), likewise.
GK_FN R gk_fit_p1(R t) {
    R p = 6.630117e-07;
    p = fma(p, t, -1.3318617e-05);
    p = fma(p, t, 8.895058e-04);
    p = fma(p, t, 5.650931e-01);
    return p;
}

// x Q1(x) / sqrt(pi), likewise.
GK_FN R gk_fit_q1(R t) {
    R p = -1.71897e-06;
    p = fma(p, t, 2.3712764e-05);
    p = fma(p, t, -7.5041247e-04);
    p = fma(p, t, 2.1079522e-01);
    return p;
}

"""Worked cases for the published scores, computed apart from the code under test.

A heading names the score and its inputs, with the unit where it is not the base one. Each case below it gives the
inputs, then the expected value and group, with _ for none.
"""

_TABLE = """\
# child_pugh bilirubin:mg/dL albumin:g/dL inr ascites encephalopathy
1.9 3.6 1.69 none 0 > 5 A  |  2.0 3.5 1.7 none 0 > 8 B  |  3.0 2.8 2.3 mild 0 > 9 B  |  3.0 2.8 2.3 mild 1 > 10 C
1 3.5 1 none 0 > 6 A  |  1 3.5 1 mild 0 > 7 B  |  3.1 2.7 2.31 severe 3 > 15 C
# child_pugh bilirubin albumin inr ascites encephalopathy
34.2 35 1.2 none 0 > 7 B  |  34 36 1.2 none 0 > 5 A  |  51.3 28 1.2 none 0 > 7 B
# albi bilirubin albumin
10 38.4 > -2.604 1  |  10 38.3 > -2.5955 2  |  60 28 > -1.2064 3  |  10 24.2 > -1.397 2  |  10 24.1 > -1.3885 3
# albi bilirubin:mg/dL albumin:g/dL
1.0 4.0 > -2.5862 2
# malbi bilirubin albumin
10 34.5 > -2.2725 2a  |  10 34.4 > -2.264 2b  |  12 44 > -3.0277 1  |  60 28 > -1.2064 3
# palbi bilirubin albumin platelets
10 45 200 > -2.8099 1  |  10 31.5 100 > -2.53 1  |  10 31.4 100 > -2.526 2  |  10 20.5 100 > -2.09 2
10 20.4 100 > -2.086 3  |  50 28 250 > -1.2933 3
# mhap2 albumin bilirubin:mg/dL afp tumour_size tumour_count
36 0.99 400 7 1 > 0 A  |  36 1.0 400 7 1 > 1 B  |  35.9 0.5 5 3 2 > 2 C  |  30 2 401 7.1 4 > 5 D
# albi_tae bilirubin albumin afp tumour_count tumour_size
10 38.4 200 4 7 > 0 A  |  10 38.3 200 4 7 > 1 B  |  10 38.4 201 4 7.1 > 2 C  |  60 28 900 5 9 > 3 D
# post_tace_predict tumour_count tumour_size afp bilirubin macrovascular_invasion tace_response
1 1 1 10 0 0 > 0.75 1  |  2 10 100 10 0 0 > 2.38 2  |  1 10 10 10 0 1 > 2.495 3  |  1 1 1 10 1 2 > 2.34 2
3 10 1000 100 1 3 > 5.078 4
# tumour_burden tumour_count tumour_size
1 3.2 > 3.3526 low  |  3 4 > 5 medium  |  1 13.7 > 13.7364 medium  |  2 13.6 > 13.7463 high
# okuda over_half_liver ascites albumin:g/dL bilirubin:mg/dL
0 none 3 3 > 0 I  |  0 mild 3 3 > 1 II  |  1 none 2.9 1 > 2 II  |  1 severe 3.5 3.1 > 3 III
# crafity afp crp:mg/dL
99 0.99 > 0 low  |  100 0.5 > 1 intermediate  |  5 1 > 1 intermediate  |  100 1 > 2 high
# malf bilirubin albumin afp
10 34.5 99 > 0 0  |  10 34.4 99 > 1 1  |  60 28 100 > 2 2
# apri ast ast_upper_limit platelets
40 40 200 > 0.5 low  |  60 40 100 > 1.5 indeterminate  |  120 40 90 > 3.3333 high
# fib4 age ast alt platelets
58 25 25 200 > 1.45 indeterminate  |  65 25 25 100 > 3.25 indeterminate  |  60 80 64 90 > 6.6667 high
40 25 25 250 > 0.8 low
# meld bilirubin:mg/dL inr creatinine:mg/dL dialysis
0.5 0.9 0.6 0 > 6 _  |  3 1.5 1.5 0 > 19 _  |  1 1 0.8 1 > 20 _  |  1 1 8 0 > 20 _  |  40 6 4 0 > 40 _
# meld_na bilirubin:mg/dL inr creatinine:mg/dL dialysis sodium
3 1.5 1.5 0 130 > 24 _  |  1 1.5 1 0 125 > 11 _  |  1 1.6 1 0 120 > 23 _  |  3 1.5 1.5 0 145 > 19 _
# meld_3 sex bilirubin:mg/dL inr creatinine:mg/dL dialysis sodium albumin:g/dL
male 3 1.5 1.5 0 130 2.8 > 24 _  |  female 1 1 1 0 140 4 > 7 _  |  female 6 2.2 5 0 120 1.2 > 39 _
male 1 1 1 0 140 4 > 6 _  |  male 2 1.3 0.9 1 135 3 > 25 _  |  female 40 6 3 0 125 2 > 40 _
# meld_3_survival_90d meld_3_points
20 > 0.9471 _  |  40 > 0.1535 _
# nlr neutrophils lymphocytes
4.2 1.4 > 3 _  |  0 1.4 > 0 _
# plr platelets lymphocytes
210 1.4 > 150 _  |  90 0.8 > 112.5 _
# mlr monocytes lymphocytes
0.49 1.4 > 0.35 _  |  0.6 0.8 > 0.75 _
# elr eosinophils lymphocytes
0.14 1.4 > 0.1 _  |  0 1.4 > 0 _
# agr albumin total_protein
42 70 > 1.5 _  |  35 70 > 1 _
# bclc_2022 tumour_count tumour_size ecog child_pugh_class macrovascular_invasion extrahepatic_spread
1 2.0 0 A 0 0 > _ 0  |  3 3.0 0 A 0 0 > _ A  |  3 3.1 0 A 0 0 > _ B  |  1 2.1 0 A 0 0 > _ A  |  1 2.0 0 B 0 0 > _ A
1 12 0 A 0 0 > _ A  |  4 1.5 0 A 0 0 > _ B  |  1 2 1 A 0 0 > _ C  |  1 4 0 A 1 0 > _ C  |  1 4 0 A 0 1 > _ C
1 2 3 A 0 0 > _ D  |  1 2 0 C 0 0 > _ D
# cnlc tumour_count tumour_size ecog child_pugh_class macrovascular_invasion extrahepatic_spread
1 5.0 2 B 0 0 > _ Ia  |  3 3.0 0 A 0 0 > _ Ib  |  2 3.1 0 A 0 0 > _ IIa  |  1 5.1 0 A 0 0 > _ Ib
4 1.5 0 A 0 0 > _ IIb  |  1 4 1 A 1 0 > _ IIIa  |  1 4 1 A 1 1 > _ IIIb  |  1 2 3 A 0 0 > _ IV  |  1 2 0 C 0 0 > _ IV
# ajcc8 tumour_count tumour_size vascular_invasion t4_feature nodal_spread distant_spread
1 2.0 1 0 0 0 > T1a IA  |  1 2.1 1 0 0 0 > T2 II  |  2 5.1 0 0 0 0 > T3 IIIA  |  1 10 0 0 0 0 > T1b IB
2 5.0 0 0 0 0 > T2 II  |  1 1.8 1 1 0 0 > T4 IIIB  |  1 3 0 0 1 0 > T1b IVA  |  1 3 0 0 1 1 > T1b IVB
# clip child_pugh_class tumour_count massive afp portal_thrombosis
A 1 0 399 0 > 0 0  |  B 2 0 400 0 > 3 3  |  C 1 1 5000 1 > 6 4-6
# milan tumour_count tumour_size macrovascular_invasion extrahepatic_spread
1 5.0 0 0 > _ within  |  3 3.0 0 0 > _ within  |  2 3.1 0 0 > _ beyond  |  1 5.1 0 0 > _ beyond  |  4 1 0 0 > _ beyond
1 2 1 0 > _ beyond  |  1 2 0 1 > _ beyond
# ucsf tumour_count tumour_size total_diameter macrovascular_invasion extrahepatic_spread
1 6.5 6.5 0 0 > _ within  |  2 4.5 8.0 0 0 > _ within  |  3 3.0 9.0 0 0 > _ beyond  |  1 6.6 6.6 0 0 > _ beyond
2 4.6 6 0 0 > _ beyond
# up_to_seven tumour_count tumour_size macrovascular_invasion extrahepatic_spread
1 6.0 0 0 > 7 within  |  4 3.0 0 0 > 7 within  |  3 4.1 0 0 > 7.1 beyond  |  1 3 1 0 > 4 beyond
# fudan tumour_count tumour_size total_diameter macrovascular_invasion extrahepatic_spread
1 9.0 9.0 0 0 > _ within  |  3 5.0 9.0 0 0 > _ within  |  2 5.0 9.1 0 0 > _ beyond  |  2 5.1 7 0 0 > _ beyond
4 1 4 0 0 > _ beyond
# hangzhou total_diameter grade afp macrovascular_invasion extrahepatic_spread
8.0 3 5000 0 0 > _ within  |  12 2 400 0 0 > _ within  |  8.1 2 401 0 0 > _ beyond  |  8.1 3 10 0 0 > _ beyond
3 1 10 1 0 > _ beyond
# afp_french tumour_count tumour_size afp
3 3.0 1000 > 2 low  |  3 6.0 100 > 1 low  |  1 3.1 101 > 3 high  |  4 3.0 100 > 2 low  |  1 6.1 5 > 4 high
4 7 1001 > 9 high
# metroticket2_criteria tumour_count tumour_size afp macrovascular_invasion extrahepatic_spread
2 5.0 199 0 0 > 7 within  |  2 5.0 200 0 0 > 7 beyond  |  1 3.0 1000 0 0 > 4 within  |  1 4 399 0 0 > 5 within
1 4 400 0 0 > 5 beyond  |  1 1 1001 0 0 > 2 beyond
# metroticket2_survival_5y tumour_count tumour_size afp
1 3 10 > 0.9248 _  |  2 5 200 > 0.6395 _  |  0 0 5 > 0.9757 _  |  1 4 400 > 0.6955 _  |  1 3 1000 > 0.67 _
# retreat afp microvascular_invasion viable_tumour_count viable_tumour_size
20 0 0 0 > 0 0  |  100 0 1 4.0 > 4 4  |  1000 1 3 7.0 > 8 5+  |  20.5 0 1 3.9 > 2 2  |  99 1 2 4 > 5 5+
999 0 2 7.9 > 4 4
# erasl_pre sex albi_grade afp tumour_size tumour_count
male 1 100 9.0 1 > 2.5529 low  |  male 1 100 9.1 1 > 2.5593 intermediate  |  male 2 1000 8 4 > 4.1459 high
female 1 5 2 1 > 0.563 low  |  male 3 400 5 3 > 3.2896 intermediate
# erasl_post sex albi_grade afp tumour_size tumour_count microvascular_invasion
male 1 100 3.9 1 1 > 2.3294 low  |  male 1 100 4.0 1 1 > 2.3408 intermediate  |  male 2 1000 8 4 1 > 4.0583 high
female 1 5 2 1 0 > 0.4446 low  |  male 3 400 5 2 0 > 2.7312 intermediate
# hap albumin bilirubin afp tumour_size
36 17 400 7.0 > 0 A  |  35 17.1 400 7.0 > 2 C  |  35 18 401 7.1 > 4 D  |  40 10 401 3 > 1 B  |  35 18 401 3 > 3 D
# hap albumin:g/dL bilirubin:mg/dL afp tumour_size
3.6 1.0 10 3 > 1 B
# six_and_twelve tumour_count tumour_size
2 4.0 > 6 low  |  3 9.0 > 12 intermediate  |  3 9.1 > 12.1 high  |  2 4.1 > 6.1 intermediate
# galad age sex afp afp_l3 dcp_ng_ml
50 female 3 1 0.3 > -5.119 negative  |  56 male 10 10 1 > -0.63 positive  |  65 male 200 25 20 > 5.5548 positive
56 male 10 9.9 1 > -0.634 negative
# galad_probability galad_z
-0.63 > 0.3475 _  |  2 > 0.8808 _
# amap age sex bilirubin albumin platelets
50 male 10 40 259 > 49.9986 low  |  50 male 10 40 258 > 50.0664 medium  |  65 male 20 35 90 > 69.561 high
40 female 10 45 250 > 39.1388 low  |  50 male 10 40 112 > 59.9513 medium  |  50 male 10 40 111 > 60.019 high
# albi_group albi_score
-2.6 > _ 1  |  -1.39 > _ 2
# malbi_group albi_score
-2.27 > _ 2a
# palbi_group palbi_score
-2.53 > _ 1  |  -2.09 > _ 2
# erasl_pre_group erasl_pre_score
2.558 > _ low  |  3.521 > _ intermediate
# erasl_post_group erasl_post_score
2.332 > _ low  |  3.445 > _ intermediate
# amap_group amap_score
50 > _ medium  |  60 > _ medium
# convert_to_bilirubin_umol_l bilirubin:mg/dL
2 > 34.2 _
# convert_to_albumin_g_l albumin:g/dL
3.5 > 35 _
# convert_to_creatinine_mg_dl creatinine
132.6 > 1.5 _
# convert_to_afp_ng_ml afp:IU/mL
100 > 121 _
# convert_to_platelets_10e9_l platelets:per_µL
150000 > 150 _
# convert_to_platelets_10e9_l platelets:10⁴/µL
15 > 150 _
# convert_to_haemoglobin_g_l haemoglobin:mmol/L
8 > 128.9075 _
# convert_to_largest_tumour_cm tumour_size:mm
50 > 5 _
"""


def _cases():
    for line in _TABLE.splitlines():
        if line.startswith("#"):
            score, *names = line.split()[1:]
            continue
        for case in line.split("|"):
            *given, _, value, group = case.split()
            yield score, dict(zip(names, given, strict=True)), value, group


CASES = list(_cases())
